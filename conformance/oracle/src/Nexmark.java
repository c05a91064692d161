import com.sun.management.OperatingSystemMXBean;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.TableDescriptor;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.functions.ScalarFunction;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;

/** Usage: {@code Nexmark SQL FOLDER STAGE QUERY…}. README.md describes the method, and the files in the folder. */
public final class Nexmark {
    private static final ObjectMapper JSON = new ObjectMapper();

    // Shared with the job's operators, which run in this process.
    private static final Map<Map<String, Object>, Integer> standing = new HashMap<>();
    private static final List<CompletableFuture<?>> checkpoints = new CopyOnWriteArrayList<>();
    private static volatile LocalFlink flink;
    private static volatile List<RowData> events;
    private static volatile long startNanos;
    private static volatile long endNanos;

    private final List<String> statements;
    private final Path folder;

    private Nexmark(Path sql, Path folder) throws IOException {
        this.statements = List.of(Files.readString(sql).strip().split(";"));
        this.folder = folder;
    }

    public static void main(String[] args) throws Exception {
        Path folder = Path.of(args[1]);
        int stage = Integer.parseInt(args[2]);
        events = NexmarkEvents.read(folder.resolve("events.ndjson"));
        try (LocalFlink cluster = new LocalFlink()) {
            flink = cluster;
            Nexmark nexmark = new Nexmark(Path.of(args[0]), folder);
            for (String query : List.of(args).subList(3, args.length)) {
                var rows = nexmark.finalRows(query, stage);
                double millis = nexmark.cpuMillis(query, stage);
                JSON.writeValue(folder.resolve(query + ".json").toFile(), Map.of("rows", rows, "millis", millis));
            }
        }
    }

    private List<Map<String, Object>> finalRows(String query, int count) throws Exception {
        StreamExecutionEnvironment env = environment();
        StreamTableEnvironment tables = tables(env, count, count);
        tables.toChangelogStream(tables.from(query)).transform("keep", Types.VOID, new Keep(query));
        flink.run(env);
        List<Map<String, Object>> rows = new ArrayList<>();
        standing.forEach((row, times) -> rows.addAll(Collections.nCopies(times, row)));
        standing.clear();
        return rows;
    }

    private double cpuMillis(String query, int stage) throws Exception {
        StreamExecutionEnvironment env = environment();
        StreamTableEnvironment tables = tables(env, events.size(), stage);
        tables.createStatementSet().addInsert(sinkOf(query).build(), tables.from(query)).attachAsDataStream();
        System.gc();
        flink.run(env);
        System.err.printf("Flink ran %s, and completed %d of the %d checkpoints before the last%n", query,
                checkpoints.stream().filter(one -> one.isDone() && !one.isCompletedExceptionally()).count(),
                checkpoints.size());
        checkpoints.clear();
        return (endNanos - startNanos) / 1e6;
    }

    private TableDescriptor.Builder sinkOf(String query) {
        if (!query.equals("q10")) {
            return TableDescriptor.forConnector("blackhole");
        }
        return TableDescriptor.forConnector("filesystem")
                .option("path", folder.resolve("output").toUri().toString())
                .format("csv")
                .partitionedBy("day", "minute");
    }

    private StreamExecutionEnvironment environment() {
        Configuration config = new Configuration();
        config.setString("pipeline.object-reuse", "true");
        config.setString("execution.checkpointing.interval", "1 h");
        config.setString("execution.checkpointing.dir", folder.resolve("checkpoints").toUri().toString());
        StreamExecutionEnvironment env = flink.environment(Duration.ofMillis(200));
        env.configure(config);
        return env;
    }

    private StreamTableEnvironment tables(StreamExecutionEnvironment env, int count, int stage) {
        DataStream<RowData> source = env.fromSequence(0, count - 1)
                .transform("replay", InternalTypeInfo.of(NexmarkEvents.TYPE), new Replay(stage));
        StreamTableEnvironment tables = StreamTableEnvironment.create(env);
        tables.createTemporarySystemFunction("LETTER_CS", LetterCs.class);
        tables.createTemporaryView(
                "events", source, Schema.newBuilder().watermark("dateTime", "`dateTime` - INTERVAL '4' SECOND").build());
        statements.forEach(tables::executeSql);
        return tables;
    }

    /** The process's CPU time, less that of the JIT compilers, which would be idle in a job that had run for long. */
    private static long cpuNanos() throws IOException {
        long nanos = ((OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean()).getProcessCpuTime();
        try (var threads = Files.newDirectoryStream(Path.of("/proc/self/task"))) {
            for (Path thread : threads) {
                try {
                    if (Files.readString(thread.resolve("comm")).contains("CompilerThre")) {
                        nanos -= Long.parseLong(Files.readString(thread.resolve("schedstat")).split(" ")[0]);
                    }
                } catch (IOException ended) {
                    // The compilers' threads never end, so this was another.
                }
            }
        }
        return nanos;
    }

    public static final class LetterCs extends ScalarFunction {
        public Integer eval(String text) {
            int found = 0;
            for (int at = text.indexOf('c'); at >= 0; at = text.indexOf('c', at + 1)) {
                found++;
            }
            return found;
        }
    }

    /** Turns offsets into events. It is closed once the last checkpoint is complete, and so after the last result. */
    private static final class Replay extends AbstractStreamOperator<RowData>
            implements OneInputStreamOperator<Long, RowData> {
        private final int stage;

        Replay(int stage) {
            this.stage = stage;
        }

        @Override
        public void processElement(StreamRecord<Long> offset) throws IOException {
            int index = offset.getValue().intValue();
            if (index == stage) {
                startNanos = cpuNanos();
            }
            if (index > 0 && index % stage == 0) {
                checkpoints.add(flink.checkpoint(getRuntimeContext().getJobInfo().getJobId()));
            }
            output.collect(offset.replace(events.get(index)));
        }

        @Override
        public void close() throws Exception {
            endNanos = cpuNanos();
            super.close();
        }
    }

    /** Counts how often each row stands. */
    private static final class Keep extends AbstractStreamOperator<Void> implements OneInputStreamOperator<Row, Void> {
        /** Flink does not retract the winning bid that q9 replaces, even if asked for {@code ChangelogMode.all()}. */
        private final boolean replacesByAuction;
        private final HashMap<Object, Map<String, Object>> latest = new HashMap<>();

        Keep(String query) {
            replacesByAuction = query.equals("q9");
        }

        @Override
        public void processElement(StreamRecord<Row> change) {
            Row row = change.getValue();
            Map<String, Object> fields = new HashMap<>();
            for (String name : row.getFieldNames(true)) {
                Object value = row.getField(name);
                fields.put(name, value instanceof LocalDateTime time ? time.toInstant(ZoneOffset.UTC).toEpochMilli() : value);
            }
            if (replacesByAuction) {
                standing.remove(latest.put(fields.get("auction"), fields));
            }
            int step = row.getKind() == RowKind.INSERT || row.getKind() == RowKind.UPDATE_AFTER ? 1 : -1;
            standing.merge(fields, step, (a, b) -> a + b == 0 ? null : a + b);
        }
    }
}
