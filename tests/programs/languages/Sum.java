// Compiled code in several threads, with collections and null checks by fault.
public class Sum {
    static double add(double[] values, int rounds) {
        double sum = 0;
        for (int round = 0; round < rounds; round++)
            for (double value : values)
                sum += value;
        return sum;
    }

    public static void main(String[] arguments) throws Exception {
        Runnable work = () -> {
            double sum = 0;
            int caught = 0;
            for (int i = 0; i < 2000; i++) {
                double[] values = new double[1000];
                java.util.Arrays.fill(values, 0.5);
                try {
                    sum += add(i % 500 == 499 ? null : values, 10);
                } catch (NullPointerException expected) {
                    caught++;
                }
            }
            System.out.println(sum + " " + caught);
        };
        Thread other = new Thread(work);
        other.start();
        work.run();
        other.join();
        System.gc();
    }
}
