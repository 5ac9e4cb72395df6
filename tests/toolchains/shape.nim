proc hot(n: int): int {.noinline.} =
  for i in 1 .. n:
    result = (result * 31 + i) mod 1_000_003

proc outer() {.noinline.} =
  echo hot(150_000_000)

outer()
