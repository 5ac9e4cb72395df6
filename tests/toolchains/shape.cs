using System.Runtime.CompilerServices;

static class Shape
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Hot(long n)
    {
        long total = 1;
        for (long i = 0; i < n; i++)
            total = (total * 31 + i) % 1_000_003;
        return total;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Outer() => System.Console.WriteLine(Hot(200_000_000) + 1);

    static void Main() => Outer();
}
