import std.stdio;

pragma(inline, false) long hot(long n)
{
    long total = 1;
    foreach (i; 0 .. n)
        total = (total * 31 + i) % 1_000_003;
    return total;
}

pragma(inline, false) void outer()
{
    writeln(hot(150_000_000) + 1);
}

void main()
{
    outer();
}
