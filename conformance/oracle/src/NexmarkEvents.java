import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;

/** The events of bench/nexmark in the form that Flink SQL works on, so that a job converts nothing. */
final class NexmarkEvents {
    static final RowType TYPE = (RowType) LogicalTypeParser.parse("""
            ROW<
              type INT,
              dateTime TIMESTAMP(3),
              person ROW<id BIGINT, name STRING, emailAddress STRING, creditCard STRING, city STRING, state STRING,
                extra STRING>,
              auction ROW<id BIGINT, itemName STRING, description STRING, initialBid BIGINT, reserve BIGINT,
                expires TIMESTAMP(3), seller BIGINT, category BIGINT, extra STRING>,
              bid ROW<auction BIGINT, bidder BIGINT, price BIGINT, channel STRING, url STRING, extra STRING>
            > NOT NULL""", NexmarkEvents.class.getClassLoader());

    private static final List<String> KINDS = List.of("person", "auction", "bid");

    private NexmarkEvents() {}

    static List<RowData> read(Path ndjson) throws IOException {
        ObjectMapper json = new ObjectMapper();
        List<RowData> events = new ArrayList<>();
        try (var lines = Files.newBufferedReader(ndjson)) {
            for (String line; (line = lines.readLine()) != null; ) {
                events.add(event(json.readTree(line)));
            }
        }
        return events;
    }

    private static RowData event(JsonNode fields) {
        int kind = KINDS.indexOf(fields.get("type").asText());
        GenericRowData event = new GenericRowData(TYPE.getFieldCount());
        event.setField(0, kind);
        event.setField(1, TimestampData.fromEpochMillis(fields.get("dateTime").asLong()));
        event.setField(2 + kind, GenericRowData.of(((RowType) TYPE.getTypeAt(2 + kind)).getFields().stream()
                .map(field -> value(field, fields.get(field.getName())))
                .toArray()));
        return event;
    }

    private static Object value(RowType.RowField field, JsonNode value) {
        return switch (field.getType().getTypeRoot()) {
            case BIGINT -> value.asLong();
            case VARCHAR -> StringData.fromBytes(StringData.fromString(value.asText()).toBytes());
            default -> TimestampData.fromEpochMillis(value.asLong());
        };
    }
}
