(* The loops of exceptions.cmm. raise_notrace is OCaml's fastest way to throw. *)
exception Failed of int

let[@inline never] check n mask = if n land mask = 0 then raise_notrace (Failed n) else n + 1

let[@inline never] rec descend n depth =
  if depth = 0 then raise_notrace (Failed n) else descend n (depth - 1) lxor depth

let[@inline never] last n = check n 0
let[@inline never] fourth n = last n lxor n
let[@inline never] third n = fourth n lxor n
let[@inline never] second n = third n lxor n
let[@inline never] first n = second n lxor n

let rec enter n sum = if n = 0 then sum else enter (n - 1) (sum + try check n (-1) with Failed v -> v)
let rec throw n sum = if n = 0 then sum else throw (n - 1) (sum + try check n 0 with Failed v -> v)
let rec chain n sum = if n = 0 then sum else chain (n - 1) (sum + try first n with Failed v -> v)
let rec deep n sum = if n = 0 then sum else deep (n - 1) (sum + try descend n 10 with Failed v -> v)

let rec local n sum =
  if n = 0 then sum
  else local (n - 1) (sum + try if n land 1 = 0 then raise_notrace (Failed n) else n + 1 with Failed v -> v)

let () =
  let loop = List.assoc Sys.argv.(1) [ "enter", enter; "throw", throw; "local", local; "chain", chain; "deep", deep ] in
  Printf.printf "%d\n" (loop (int_of_string Sys.argv.(2)) 0)
