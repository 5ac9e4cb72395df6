def hot(n):
    total = 1
    for i in range(n):
        total = (total * 31 + i) % 1_000_003
    return total


def outer():
    print(hot(6_000_000))


outer()
