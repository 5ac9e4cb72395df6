/** Calls one hot method many times, and writes its process ID to the file "pid". */
public class Callers {
    static long total;

    static void hot() {
        for (int i = 0; i < 100000; i++) {
            total = total * 31 + i;
        }
    }

    static void outer() {
        for (int turn = 0; turn < 1500; turn++) {
            hot();
        }
    }

    public static void main(String[] arguments) throws java.io.IOException {
        outer();
        String pid = Long.toString(ProcessHandle.current().pid());
        java.nio.file.Files.writeString(java.nio.file.Path.of("pid"), pid);
    }
}
