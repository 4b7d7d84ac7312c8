(** Functional shadowing (Haria 2019, section 4.3): what a datastructure must do
    to be made durable by MOD. Nothing here mentions fences or crashes. *)
From Perdure Require Export Memory.

(** * Nodes, and the trees that they stand for *)

(** A node's address is the number of the block that holds it. *)
Notation node_id := Z (only parsing).
Definition null : node_id := 0%Z.

Record node := Node { payload : list val; links : list node_id }.
Notation heap := (gmap Z node).

Inductive tree := Null | Tree (data : list val) (children : list tree).

(** Nothing stops two links from leading to one node: versions share structure. *)
Inductive denotes (h : heap) : node_id → tree → Prop :=
  | denotes_null : denotes h null Null
  | denotes_node a n children :
      a ≠ null → h !! a = Some n → Forall2 (denotes h) (links n) children →
      denotes h a (Tree (payload n) children).

Definition without (a : node_id) (blocks : list node_id) : list node_id :=
  filter (λ b, b ≠ a) blocks.

(** * Building a shadow *)

(** An update reads old nodes and makes new ones. It cannot overwrite any. *)
Inductive shadow (A : Type) :=
  | Done (result : A)
  | GiveUp
  | Fetch (a : node_id) (k : node → shadow A)
  | New (n : node) (k : node_id → shadow A).
Arguments Done {_}. Arguments GiveUp {_}. Arguments Fetch {_}. Arguments New {_}.

#[global] Instance shadow_bind : MBind shadow := λ A B next,
  fix go s :=
    match s with
    | Done a => next a
    | GiveUp => GiveUp
    | Fetch a k => Fetch a (λ n, go (k n))
    | New n k => New n (λ a, go (k a))
    end.

(** From [h], [s] fetches only nodes that exist, and wherever its new nodes go, it
    ends in [post] or gives up. *)
Fixpoint builds {A} (h : heap) (s : shadow A) (post : heap → A → Prop) : Prop :=
  match s with
  | Done result => post h result
  | GiveUp => True
  | Fetch a k => ∃ n, h !! a = Some n ∧ builds h (k n) post
  | New n k => ∀ a, a ≠ null → h !! a = None → builds (<[a := n]> h) (k a) post
  end.

(** * Applications *)

(** All that lives in one heap. An operation is a failure-atomic section, which may
    read and change any of the roots. *)
Record application := Application {
  state : Type;
  operation : Type;
  effect : operation → state → state;
  shape : state → list tree;                             (* a tree for each root *)
  build : operation → list node_id → shadow (list node_id);  (* new roots from old *)
}.

(** The one thing that MOD asks of an application. *)
Definition functional (App : application) : Prop :=
  ∀ op s h roots, Forall2 (denotes h) roots (shape App s) →
    builds h (build App op roots) (λ h' roots',
      length roots' = length roots ∧ Forall2 (denotes h') roots' (shape App (effect App op s))).
