(* Reads a program as words, which src/perdure/persistency/engines/coq.py writes, and prints each
   result of the extracted enumerator on a line. This file is trusted: it is not proved. *)

open Enumerator

(* Numbers *)

let rec nat_of_int n = if n = 0 then O else S (nat_of_int (n - 1))

(* Takes its argument as unsigned, so that the least 64-bit number has a magnitude. *)
let rec positive_of_int64 n =
  if n = 1L then XH
  else
    let rest = positive_of_int64 (Int64.shift_right_logical n 1) in
    if Int64.logand n 1L = 0L then XO rest else XI rest

let z_of_int64 n =
  if n = 0L then Z0
  else if n > 0L then Zpos (positive_of_int64 n)
  else Zneg (positive_of_int64 (Int64.neg n))

let rec int64_of_positive = function
  | XH -> 1L
  | XO p -> Int64.shift_left (int64_of_positive p) 1
  | XI p -> Int64.succ (Int64.shift_left (int64_of_positive p) 1)

let int64_of_z = function
  | Z0 -> 0L
  | Zpos p -> int64_of_positive p
  | Zneg p -> Int64.neg (int64_of_positive p)

(* Input. Each [let] fixes the order of reading, which OCaml's arguments do not. *)

let word () = Scanf.scanf " %s" Fun.id
let nat () = nat_of_int (int_of_string (word ()))
let value () = z_of_int64 (Int64.of_string (word ()))
let unexpected word = failwith ("unexpected word: " ^ word)

let list item () =
  let rec items count =
    if count = 0 then [] else let first = item () in first :: items (count - 1)
  in
  items (int_of_string (word ()))

let operand () =
  match word () with
  | "register" -> Register (nat ())
  | "constant" -> Constant (value ())
  | other -> unexpected other

let operator () =
  match word () with
  | "copy" -> Copy
  | "add" -> Add
  | "sub" -> Sub
  | "and" -> And
  | "or" -> Or
  | "xor" -> Xor
  | "shl" -> Shl
  | "eq" -> Equal
  | "neq" -> Unequal
  | "lt" -> Less
  | other -> unexpected other

let expression () =
  let operation = operator () in
  let bits = value () in
  let lhs = operand () in
  { operation; bits; lhs; rhs = operand () }

let instruction () =
  let opcode = word () in
  let destination = nat () in
  let pointer = operand () in
  let e = expression () in
  let target = nat () in
  match opcode with
  | "store" -> IStore (pointer, e)
  | "load" -> ILoad (destination, pointer)
  | "rmw" -> IRmw (destination, pointer, e)
  | "mfence" -> IFence Mfence
  | "ofence" -> IFence Ofence
  | "dfence" -> IFence Dfence
  | "assign" -> IAssign (destination, e)
  | "branch" -> IBranch (e, target)
  | "read_crash" -> IObserve (LeftByCrash, destination, pointer)
  | "read_seen" -> IObserve (SeenAtCrash, destination, pointer)
  | other -> unexpected other

let cell () =
  let pointer_to = value () in
  let starts_as = value () in
  { pointer_to; starts_as; is_volatile = bool_of_string (word ()) }

let probe () =
  match word () with
  | "register" -> let thread = nat () in RegisterOf (thread, nat ())
  | "location" -> FinalValue (nat ())
  | other -> unexpected other

let program () =
  let codes = list (list instruction) () in
  let observer = list instruction () in
  let cells = list cell () in
  let initial_registers = list value () in
  let probes = list probe () in
  { codes; observer; cells; initial_registers; probes; unroll = nat () }

(* Output *)

let print = function
  | Ended values ->
      print_string "outcome";
      Stdlib.List.iter (fun v -> Printf.printf " %Ld" (int64_of_z v)) values;
      print_char '\n'
  | Discarded UnrollExceeded -> print_string "discard unroll_exceeded\n"
  | Discarded BadCondition -> print_string "discard bad_condition\n"
  | Discarded BadAddress -> print_string "discard bad_address\n"

(* Hashtbl.hash alone stops near the root of a value. *)
let hash _ x =
  positive_of_int64 (Int64.of_int (1 + Hashtbl.hash (Marshal.to_string x [ Marshal.No_sharing ])))

let too_large = 3

let () =
  let max_words = int_of_string Sys.argv.(1) / (Sys.word_size / 8) in
  let watch () = if (Gc.quick_stat ()).heap_words > max_words then raise Out_of_memory in
  let alarm = Gc.create_alarm watch in
  match enumerate hash (program ()) with
  | results -> Gc.delete_alarm alarm; Stdlib.List.iter print results
  | exception (Out_of_memory | Stack_overflow) -> Gc.delete_alarm alarm; exit too_large
