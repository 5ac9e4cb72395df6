let[@inline never] hot n =
  let total = ref 1 in
  for i = 1 to n do
    total := ((!total * 31) + i) mod 1_000_003
  done;
  !total

let[@inline never] outer () = print_int (hot 120_000_000 + 1)
let () = outer ()
