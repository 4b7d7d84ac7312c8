(** Three more ways to decide which frame backs a page, each as a [policy]. *)
From Perdure Require Export Buddy Lru.
#[local] Open Scope N_scope.

(** The frames that are out, newest first, each with the page that it went to. *)
Notation loans := (list (key * frame)) (only parsing).

Definition repaid (f : frame) (out : loans) : loans := filter (λ loan, loan.2 ≠ f) out.

(** * User-mode page management (Douglas 2011)

    The kernel grants frames in batches, and the process does the rest with tables of
    its own. One that is asked for frames gets no more, and one that has ignored the
    request loses its newest. *)

Inductive pressure := Calm | Asked | Overdue.
#[global] Instance pressure_eq_dec : EqDecision pressure.
Proof. solve_decision. Defined.

Record user_books := UserBooks {
  user_pool : buddy;
  user_loans : loans;
  pressure_on : process → pressure;
}.

Definition user_policy (order : nat) : policy := {|
  books := user_books;
  advice := process * pressure;
  frame_count := block_size order;
  opening := UserBooks (Whole true) [] (λ _, Calm);
  is_free b := buddy_free order (user_pool b);
  offer b k count :=
    if decide (pressure_on b k.1 = Calm) then buddy_offer order (user_pool b) count else None;
  victim b := head (filter (λ k, pressure_on b k.1 = Overdue) (user_loans b).*1);
  hand_out b k f :=
    UserBooks (mark order (user_pool b) f false) ((k, f) :: user_loans b) (pressure_on b);
  take_back b f :=
    UserBooks (mark order (user_pool b) f true) (repaid f (user_loans b)) (pressure_on b);
  advise b a :=
    UserBooks (user_pool b) (user_loans b)
      (λ p, if decide (p = a.1) then a.2 else pressure_on b p);
|}.

(** * Colors and trays (Jantz et al. 2013)

    Each tray has a buddy allocator of its own. The lowest tray that is allowed and has
    room serves a request, which packs pages for power. *)

Notation tray := N (only parsing).
Notation color := N (only parsing).

Record intents := Intents {
  color_of : key → color;
  color_allows : color → tray → bool;
  memnice : process → tray → bool;
  recycling : color; (* the color that is to give up its oldest page *)
}.

Inductive guidance :=
  | Paint (p : process) (start count : N) (c : color)
  | Restrict (c : color) (allowed : tray → bool)
  | Memnice (p : process) (allowed : tray → bool)
  | Inherit (parent child : process)
  | Recycle (c : color).

Definition guide (i : intents) (g : guidance) : intents :=
  let 'Intents colors allows nice short := i in
  match g with
  | Paint p start count c =>
      Intents (λ k, if decide (k.1 = p ∧ start ≤ k.2 < start + count) then c else colors k)
        allows nice short
  | Restrict c allowed =>
      Intents colors (λ c', if decide (c' = c) then allowed else allows c') nice short
  | Memnice p allowed =>
      Intents colors allows (λ p', if decide (p' = p) then allowed else nice p') short
  | Inherit parent child =>
      Intents colors allows (λ p, nice (if decide (p = child) then parent else p)) short
  | Recycle c => Intents colors allows nice c
  end.

Record tray_books := TrayBooks { trays : tray → buddy; tray_loans : loans; guided : intents }.

Section trays.
  Context (order tray_count : nat).

  Definition mark_tray (b : tray_books) (f : frame) (free : bool) (t : tray) : buddy :=
    if decide (t = f / block_size order)
    then mark order (trays b t) (f mod block_size order) free else trays b t.

  Definition tray_offer (b : tray_books) (k : key) (count : N) (t : tray) : option frame :=
    if color_allows (guided b) (color_of (guided b) k) t && memnice (guided b) k.1 t
    then N.add (t * block_size order) <$> buddy_offer order (trays b t) count else None.

  Definition tray_policy : policy := {|
    books := tray_books;
    advice := guidance;
    frame_count := N.of_nat tray_count * block_size order;
    opening := TrayBooks (λ _, Whole true) [] (Intents (λ _, 0) (λ _ _, true) (λ _ _, true) 0);
    is_free b f :=
      f < N.of_nat tray_count * block_size order ∧
      buddy_free order (trays b (f / block_size order)) (f mod block_size order);
    offer b k count := head (omap (λ t, tray_offer b k count (N.of_nat t)) (seq 0 tray_count));
    victim b :=
      last (filter (λ k, color_of (guided b) k = recycling (guided b)) (tray_loans b).*1);
    hand_out b k f := TrayBooks (mark_tray b f false) ((k, f) :: tray_loans b) (guided b);
    take_back b f := TrayBooks (mark_tray b f true) (repaid f (tray_loans b)) (guided b);
    advise b g := TrayBooks (trays b) (tray_loans b) (guide (guided b) g);
  |}.
End trays.

(** * PATH (Azimi et al. 2007)

    Each batch from the page access log updates an LRU stack. A region gives up the
    resident page at the stack's bottom or, if it loops, the one at its top. The log may
    be filtered, late or wrong: no law depends on it. *)

Inductive report := Logged (pages : list key) | Shrink (region : key → bool) (loops : bool).

Record path_books := PathBooks {
  path_pool : buddy;
  path_loans : loans;
  recency : list key;
  shrinking : key → bool;
  looping : bool;
}.

Definition path_policy (order : nat) : policy := {|
  books := path_books;
  advice := report;
  frame_count := block_size order;
  opening := PathBooks (Whole true) [] [] (λ _, true) false;
  is_free b := buddy_free order (path_pool b);
  offer b _ count := buddy_offer order (path_pool b) count;
  victim b :=
    (if looping b then head else last)
      (filter (λ k, shrinking b k = true ∧ k ∈ (path_loans b).*1) (recency b));
  hand_out b k f :=
    PathBooks (mark order (path_pool b) f false) ((k, f) :: path_loans b) (to_top k (recency b))
      (shrinking b) (looping b);
  take_back b f :=
    PathBooks (mark order (path_pool b) f true) (repaid f (path_loans b)) (recency b)
      (shrinking b) (looping b);
  advise b r :=
    match r with
    | Logged pages =>
        PathBooks (path_pool b) (path_loans b) (foldr to_top (recency b) pages)
          (shrinking b) (looping b)
    | Shrink region loops => PathBooks (path_pool b) (path_loans b) (recency b) region loops
    end;
|}.
