(* Reads the commands that src/perdure/vm/dvm/extracted.py writes, and answers each question
   on a line. This file is trusted: it is not proved. *)

open Walker

(* Numbers are unsigned, with 64 bits. *)

let rec positive_of_int64 n =
  if n = 1L then XH
  else
    let rest = positive_of_int64 (Int64.shift_right_logical n 1) in
    if Int64.logand n 1L = 0L then XO rest else XI rest

let rec int_of_positive = function
  | XH -> 1
  | XO p -> 2 * int_of_positive p
  | XI p -> (2 * int_of_positive p) + 1

let int_of_n = function N0 -> 0 | Npos p -> int_of_positive p
let rec int_of_nat = function O -> 0 | S n -> 1 + int_of_nat n

let number () =
  Scanf.scanf " %Lu" (fun n -> if n = 0L then N0 else Npos (positive_of_int64 n))

let permissions = [| NoAccess; ReadOnly; ReadWrite; ReadExecute |]
let code = function NoAccess -> 0 | ReadOnly -> 1 | ReadWrite -> 2 | ReadExecute -> 3

let print_walk (translation, reads) =
  let frame, permission = Option.value translation ~default:(N0, NoAccess) in
  Printf.printf "%d %d %d\n" (int_of_n frame) (code permission) (int_of_nat reads)

let memory = Hashtbl.create 1024
let key (table, index) = (int_of_n table, int_of_n index)
let word_at slot = Option.value (Hashtbl.find_opt memory (key slot)) ~default:N0

(* Each [let] fixes the order of reading, which OCaml's arguments do not. *)
let rec serve space =
  match Scanf.scanf " %s" Fun.id with
  | "" -> ()
  | "word" ->
      let table = number () in
      let index = number () in
      Hashtbl.replace memory (key (table, index)) (number ());
      serve space
  | "walk" ->
      let root = number () in
      print_walk (walk_words word_at root (number ()));
      serve space
  | "edit" ->
      let low = number () in
      let high = number () in
      let target = number () in
      let rights = permissions.(int_of_n (number ())) in
      serve (edit_space { low; high; target; rights } space)
  | "look" ->
      print_walk (walk_space space (number ()));
      serve space
  | "count" ->
      Printf.printf "%d\n" (int_of_nat (tables_in (Table space)));
      serve space
  | word -> failwith ("unexpected word: " ^ word)

let () = serve []
