/** Three quarters of its time are in the first overload. Runs for as many milliseconds as it is told. */
public class Shapes {
    static double work(int n) {
        double sum = 0;
        for (int i = 0; i < n; i++) sum += Math.sqrt(i) * (i % 7);
        return sum;
    }

    static double work(int n, String unused) {
        double sum = 0;
        for (int i = 0; i < n; i++) sum += Math.sqrt(i) * (i % 7);
        return sum;
    }

    public static void main(String[] arguments) {
        System.out.println("ready " + System.getProperty("own"));
        double total = 0;
        long end = System.currentTimeMillis() + Long.parseLong(arguments[0]);
        while (System.currentTimeMillis() < end) total += work(3000000) + work(1000000, "");
        System.out.println(total > 0);
    }
}
