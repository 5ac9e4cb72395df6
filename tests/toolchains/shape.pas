program shape;

function hot(n: int64): int64;
var
  i: int64;
begin
  hot := 1;
  for i := 1 to n do
    hot := (hot * 31 + i) mod 1000003;
end;

procedure outer;
begin
  writeln(hot(80000000));
end;

begin
  outer;
end.
