@noinline function hot(n)
    total = 1
    for i in 1:n
        total = (total * 31 + i) % 1_000_003
    end
    total
end

@noinline outer() = hot(400_000_000) + 1

println(outer())
