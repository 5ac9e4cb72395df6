const std = @import("std");

noinline fn hot(n: u64) u64 {
    var total: u64 = 1;
    for (0..n) |i| total = (total * 31 + i) % 1_000_003;
    return total;
}

noinline fn outer() void {
    std.debug.print("{}\n", .{hot(150_000_000)});
}

pub fn main() void {
    outer();
}
