(* Runs one workload of ../README.md on OCaml 5.3 effects: peer WORKLOAD N.
   The standard library has no scheduler, so a small one comes first. *)
open Effect
open Effect.Deep

(* A ring buffer: Stdlib.Queue, a linked list, is up to twice as slow as a run queue. *)
module Fifo = struct
  type 'a t = { mutable slots : 'a array; mutable first : int; mutable size : int }

  let create () = { slots = [||]; first = 0; size = 0 }
  let is_empty q = q.size = 0

  let push x q =
    if q.size = Array.length q.slots then
      q.slots <- (if q.size = 0 then Array.make 16 x else Array.append q.slots q.slots);
    q.slots.((q.first + q.size) land (Array.length q.slots - 1)) <- x;
    q.size <- q.size + 1

  let pop q =
    let x = q.slots.(q.first) in
    q.size <- q.size - 1;
    q.first <- (if q.size = 0 then 0 else (q.first + 1) land (Array.length q.slots - 1));
    x
end

type taker = (int, unit) continuation
type _ Effect.t += Yield : int t | Block : taker Fifo.t -> int t | Give : int -> unit t

let ready : (taker * int) Fifo.t = Fifo.create ()

(* The child runs at once, on its own stack, until it first blocks or yields. *)
let fork f =
  match f () with
  | () -> ()
  | effect Yield, k -> Fifo.push (k, 0) ready
  | effect Block q, k -> Fifo.push k q

let schedule () =
  while not (Fifo.is_empty ready) do
    let k, v = Fifo.pop ready in
    continue k v
  done

type chan = { items : int Fifo.t; takers : taker Fifo.t }

let chan () = { items = Fifo.create (); takers = Fifo.create () }
let take c = if Fifo.is_empty c.items then perform (Block c.takers) else Fifo.pop c.items

let put c v =
  if Fifo.is_empty c.takers then Fifo.push v c.items
  else Fifo.push (Fifo.pop c.takers, v) ready

(* Runs [start], then all threads until none is ready; they add to the total. *)
let total start =
  let sum = ref 0 in
  start (fun x -> sum := !sum + x);
  schedule ();
  !sum

let switch n =
  let sum = ref 0 in
  match for i = 1 to n do perform (Give i) done with
  | () -> !sum
  | effect Give v, k -> sum := !sum + v; continue k ()

let yield n = total @@ fun add ->
  for id = 1 to 10000 do
    fork (fun () ->
        let sum = ref 0 in
        for _ = 1 to n do ignore (perform Yield); sum := !sum + id done;
        add !sum)
  done

let ring n = total @@ fun add ->
  let box = Array.init 503 (fun _ -> chan ()) in
  for i = 0 to 502 do
    let from = box.(i) and next = box.((i + 1) mod 503) in
    let rec loop () = match take from with 0 -> add (i + 1) | t -> put next (t - 1); loop () in
    fork loop
  done;
  put box.(0) n

let spawn n = total @@ fun add ->
  let gate = chan () in
  for id = 1 to n do fork (fun () -> ignore (take gate); add id) done;
  for _ = 1 to n do put gate 0 done

let rec sky first size =
  if size <= 1 then first
  else begin
    let c = chan () and part = size / 10 and sum = ref 0 in
    for i = 0 to 9 do fork (fun () -> put c (sky (first + (i * part)) part)) done;
    for _ = 0 to 9 do sum := !sum + take c done;
    !sum
  end

let skynet n = total @@ fun add -> fork (fun () -> add (sky 0 n))

let rec down n = if n = 0 then 0 else ((3 * down (n - 1)) + n) land 0x3fffffff
let deep n = total @@ fun add -> fork (fun () -> add (down n))

type tree = Nil | Node of int * tree * tree

let rec build v d =
  if d = 0 then Node (v, Nil, Nil) else Node (v, build (2 * v) (d - 1), build ((2 * v) + 1) (d - 1))

let rec sum = function Nil -> 0 | Node (v, Nil, _) -> v | Node (v, l, r) -> v + sum l + sum r

let trees n =
  let s = ref (sum (build 1 (n + 1))) in
  let long = build 1 n in
  for half = 2 to n / 2 do
    let d = 2 * half in
    for i = 1 to 1 lsl (n - d + 4) do s := !s + sum (build i d) done
  done;
  !s + sum long

let () =
  let workloads =
    [ "switch", switch; "yield", yield; "ring", ring; "spawn", spawn;
      "skynet", skynet; "deep", deep; "trees", trees ] in
  let usage () = prerr_endline "usage: peer-ml switch|yield|ring|spawn|skynet|deep|trees N"; exit 2 in
  match Sys.argv with
  | [| _; w; s |] -> (
      match List.assoc_opt w workloads, int_of_string_opt s with
      | Some run, Some n when n >= 0 -> Printf.printf "%d\n" (run n)
      | _ -> usage ())
  | _ -> usage ()
