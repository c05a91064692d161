-- NEXMark's queries for Flink, with the columns of bench/nexmark/queries. Each is a view of the table `events`.
-- A semicolon ends each statement, and stands nowhere else.

CREATE TEMPORARY VIEW person AS SELECT e.person.*, `dateTime` FROM events e WHERE type = 0;
CREATE TEMPORARY VIEW auction AS SELECT e.auction.*, `dateTime` FROM events e WHERE type = 1;
CREATE TEMPORARY VIEW bid AS SELECT e.bid.*, `dateTime` FROM events e WHERE type = 2;

CREATE TEMPORARY VIEW bid_on AS
SELECT auction, itemName, description, initialBid, reserve, a.`dateTime` AS opened, expires, seller, category,
  a.extra AS auctionExtra, bidder, price, channel, url, b.`dateTime`, b.extra
FROM auction a JOIN bid b ON a.id = b.auction;

CREATE TEMPORARY VIEW valid_bid AS SELECT * FROM bid_on WHERE `dateTime` BETWEEN opened AND expires;

CREATE TEMPORARY VIEW ranged_bid AS
SELECT *, DATE_FORMAT(`dateTime`, 'yyyy-MM-dd') AS `day`,
  price < 10000 AS isLow, price >= 10000 AND price < 1000000 AS isMiddle, price >= 1000000 AS isHigh
FROM bid;

CREATE TEMPORARY VIEW q0 AS SELECT auction, bidder, price, `dateTime`, extra FROM bid;

CREATE TEMPORARY VIEW q1 AS SELECT auction, bidder, 0.908e0 * price AS price, `dateTime`, extra FROM bid;

CREATE TEMPORARY VIEW q2 AS SELECT auction, price FROM bid WHERE auction % 123 = 0;

CREATE TEMPORARY VIEW q3 AS
SELECT name, city, state, a.id FROM auction a JOIN person p ON seller = p.id
WHERE category = 10 AND state IN ('OR', 'ID', 'CA');

CREATE TEMPORARY VIEW q4 AS
SELECT category, AVG(CAST(best AS DOUBLE)) AS price
FROM (SELECT category, MAX(price) AS best FROM valid_bid GROUP BY auction, category)
GROUP BY category;

CREATE TEMPORARY VIEW recent_bids AS
SELECT auction, window_start, window_end, COUNT(*) AS bids
FROM TABLE(HOP(TABLE bid, DESCRIPTOR(`dateTime`), INTERVAL '2' SECOND, INTERVAL '10' SECOND))
GROUP BY auction, window_start, window_end;

CREATE TEMPORARY VIEW q5 AS
SELECT auction, bids FROM recent_bids r
JOIN (SELECT window_start, window_end, MAX(bids) AS most FROM recent_bids GROUP BY window_start, window_end) m
ON r.window_start = m.window_start AND r.window_end = m.window_end AND bids >= most;

CREATE TEMPORARY VIEW q7 AS
SELECT auction, bidder, price, `dateTime`, extra FROM bid
JOIN (
  SELECT window_start, window_end, MAX(price) AS highest
  FROM TABLE(TUMBLE(TABLE bid, DESCRIPTOR(`dateTime`), INTERVAL '10' SECOND))
  GROUP BY window_start, window_end
) ON price = highest AND `dateTime` >= window_start AND `dateTime` < window_end;

CREATE TEMPORARY VIEW q8 AS
SELECT id, name, p.window_start AS windowStart
FROM (
  SELECT id, name, window_start, window_end
  FROM TABLE(TUMBLE(TABLE person, DESCRIPTOR(`dateTime`), INTERVAL '10' SECOND))
  GROUP BY id, name, window_start, window_end
) p JOIN (
  SELECT seller, window_start, window_end
  FROM TABLE(TUMBLE(TABLE auction, DESCRIPTOR(`dateTime`), INTERVAL '10' SECOND))
  GROUP BY seller, window_start, window_end
) a ON id = seller AND p.window_start = a.window_start AND p.window_end = a.window_end;

CREATE TEMPORARY VIEW q9 AS
SELECT auction, itemName, description, initialBid, reserve, opened, expires, seller, category, auctionExtra,
  bidder, price, channel, url, `dateTime`, extra
FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY auction ORDER BY price DESC, `dateTime`) AS place FROM valid_bid)
WHERE place = 1;

CREATE TEMPORARY VIEW q10 AS
SELECT *, DATE_FORMAT(`dateTime`, 'yyyy-MM-dd') AS `day`, DATE_FORMAT(`dateTime`, 'HHmm') AS `minute` FROM q0;

CREATE TEMPORARY VIEW q11 AS
SELECT bidder, COUNT(*) AS bids,
  SESSION_START(`dateTime`, INTERVAL '10' SECOND) AS windowStart, SESSION_END(`dateTime`, INTERVAL '10' SECOND) AS windowEnd
FROM bid GROUP BY bidder, SESSION(`dateTime`, INTERVAL '10' SECOND);

CREATE TEMPORARY VIEW q14 AS
SELECT auction, bidder, price,
  CASE
    WHEN HOUR(`dateTime`) BETWEEN 8 AND 18 THEN 'dayTime'
    WHEN HOUR(`dateTime`) BETWEEN 7 AND 19 THEN 'otherTime'
    ELSE 'nightTime'
  END AS timeOfDay,
  `dateTime`, extra, LETTER_CS(extra) AS letterCs
FROM q1 WHERE price > 1000000 AND price < 50000000;

CREATE TEMPORARY VIEW q15 AS
SELECT `day`,
  COUNT(*) AS bids,
  COUNT(*) FILTER (WHERE isLow) AS bidsLow,
  COUNT(*) FILTER (WHERE isMiddle) AS bidsMiddle,
  COUNT(*) FILTER (WHERE isHigh) AS bidsHigh,
  COUNT(DISTINCT bidder) AS bidders,
  COUNT(DISTINCT bidder) FILTER (WHERE isLow) AS biddersLow,
  COUNT(DISTINCT bidder) FILTER (WHERE isMiddle) AS biddersMiddle,
  COUNT(DISTINCT bidder) FILTER (WHERE isHigh) AS biddersHigh,
  COUNT(DISTINCT auction) AS auctions,
  COUNT(DISTINCT auction) FILTER (WHERE isLow) AS auctionsLow,
  COUNT(DISTINCT auction) FILTER (WHERE isMiddle) AS auctionsMiddle,
  COUNT(DISTINCT auction) FILTER (WHERE isHigh) AS auctionsHigh
FROM ranged_bid GROUP BY `day`;

CREATE TEMPORARY VIEW q16 AS
SELECT channel, `day`, DATE_FORMAT(MAX(CAST(`dateTime` AS TIMESTAMP(3))), 'HH:mm') AS latest,
  COUNT(*) AS bids,
  COUNT(*) FILTER (WHERE isLow) AS bidsLow,
  COUNT(*) FILTER (WHERE isMiddle) AS bidsMiddle,
  COUNT(*) FILTER (WHERE isHigh) AS bidsHigh,
  COUNT(DISTINCT bidder) AS bidders,
  COUNT(DISTINCT bidder) FILTER (WHERE isLow) AS biddersLow,
  COUNT(DISTINCT bidder) FILTER (WHERE isMiddle) AS biddersMiddle,
  COUNT(DISTINCT bidder) FILTER (WHERE isHigh) AS biddersHigh,
  COUNT(DISTINCT auction) AS auctions,
  COUNT(DISTINCT auction) FILTER (WHERE isLow) AS auctionsLow,
  COUNT(DISTINCT auction) FILTER (WHERE isMiddle) AS auctionsMiddle,
  COUNT(DISTINCT auction) FILTER (WHERE isHigh) AS auctionsHigh
FROM ranged_bid GROUP BY channel, `day`;

CREATE TEMPORARY VIEW q17 AS
SELECT auction, `day`,
  COUNT(*) AS bids,
  COUNT(*) FILTER (WHERE isLow) AS bidsLow,
  COUNT(*) FILTER (WHERE isMiddle) AS bidsMiddle,
  COUNT(*) FILTER (WHERE isHigh) AS bidsHigh,
  MIN(price) AS minPrice, MAX(price) AS maxPrice, AVG(CAST(price AS DOUBLE)) AS meanPrice, SUM(price) AS sumPrice
FROM ranged_bid GROUP BY auction, `day`;

CREATE TEMPORARY VIEW q18 AS
SELECT auction, bidder, price, channel, url, `dateTime`, extra
FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY bidder, auction ORDER BY `dateTime` DESC) AS place FROM bid)
WHERE place = 1;

CREATE TEMPORARY VIEW q19 AS
SELECT * FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY auction ORDER BY price DESC) AS place FROM bid)
WHERE place <= 10;

CREATE TEMPORARY VIEW q20 AS SELECT * FROM bid_on WHERE category = 10;

CREATE TEMPORARY VIEW q21 AS
SELECT * FROM (
  SELECT auction, bidder, price, channel,
    CASE LOWER(channel)
      WHEN 'apple' THEN '0' WHEN 'google' THEN '1' WHEN 'facebook' THEN '2' WHEN 'baidu' THEN '3'
      ELSE REGEXP_EXTRACT(url, '(?:&|^)channel_id=([^&]*)', 1)
    END AS channelId
  FROM bid
) WHERE channelId IS NOT NULL;

CREATE TEMPORARY VIEW q22 AS
SELECT auction, bidder, price, channel,
  SPLIT_INDEX(url, '/', 3) AS dir1, SPLIT_INDEX(url, '/', 4) AS dir2, SPLIT_INDEX(url, '/', 5) AS dir3
FROM bid;
