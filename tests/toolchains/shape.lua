local function hot(n)
  local total = 1
  for i = 1, n do
    total = (total * 31 + i) % 1000003
  end
  return total
end

local function outer()
  print(hot(60000000))
end

outer()
