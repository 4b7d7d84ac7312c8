(** * Devirtualized memory (Haria 2019, chapter 5)

    To audit these, read definitions/dvm/: Walker, PageTables, Policy, Iommu, Kernel,
    VmSystem and Security, and for the examples Scenarios. *)
From Perdure Require Noninterference PagingScenarios PolicyLaws StackDistance VmWitnesses.

Module Dvm.
  Import Noninterference VmWitnesses.
  #[local] Open Scope N_scope.

  (** After any edits, wherever its tables lie, a walk of a compact table agrees with the flat map. *)
  Theorem walk_is_flat_map edits memory root v :
    stores_space memory root (space_of edits) → v < page_limit →
    walk memory root v = flat_map_of edits v.
  Proof. apply walk_flat. Qed.

  (** So does a walk through a coherent AVC, behind a coherent bitmap. Either may be empty. *)
  Theorem cached_walk_is_flat_map edits memory root cache bitmap v :
    stores_space memory root (space_of edits) → v < page_limit →
    coherent cache memory → bitmap_coherent bitmap (flat_map_of edits) →
    through_bitmap bitmap (walk (through cache memory) root) v = flat_map_of edits v.
  Proof. apply cached_walk_flat. Qed.

  (** Splitting an entry, or compacting a table, changes no page that it covers. *)
  Theorem split_and_compact_keep_meaning h n t children v :
    n * span (S h) ≤ v < n * span (S h) + span (S h) →
    meaning (S h) (Table (split_entry h n t)) v = meaning (S h) t v ∧
    meaning (S h) (compact h n children) v = meaning (S h) (Table children) v.
  Proof. split; [by apply meaning_split_entry|by apply meaning_compact]. Qed.

  (** Any table can be stored. *)
  Example tables_can_be_stored edits : ∃ memory root, stores_space memory root (space_of edits).
  Proof. eexists _, _. apply (stores_memory_of (λ _, space_of edits) 0). Qed.

  (** Caches that are full can be coherent. *)
  Example caches_can_be_coherent memory :
    coherent (Some ∘ memory) memory ∧
    bitmap_coherent (λ v, if decide (v < 32) then ReadWrite else NoAccess)
      (flat_map_of [Edit 0 32 0 ReadWrite]).
  Proof. apply full_caches_coherent. Qed.

  (** Permission Entries do form, at L4, L3 and L2. One splits for a page that is not
      identity-mapped, and none is rounded outward. *)
  Example walks_are_short :
    let itself pages := Edit 0 pages 0 ReadWrite in
    [probe [itself (2 ^ 23)] 5; probe [itself (2 ^ 14)] 5; probe [itself 32] 5;
     probe [Edit 5 6 77 ReadOnly; itself 32] 5; probe [itself 31] 31] =
    [(Some (5, ReadWrite), 1%nat); (Some (5, ReadWrite), 2%nat); (Some (5, ReadWrite), 3%nat);
     (Some (77, ReadOnly), 4%nat); (None, 4%nat)].
  Proof. cbv zeta. run. Qed.

  Section any_run.
    (** Any lawful policy, with or without the bitmap and preload, after any operations. *)
    Context (D : design) (s : state D) (Hsound : sound D) (Hreachable : reachable s).
    #[local] Set Default Proof Using "All".

    (** The IOMMU, from its tables and caches alone, says just what the kernel intends. *)
    Theorem hardware_follows_kernel p v :
      v < page_limit → translate (mmu s) p v = intended (mappings (os s) !! (p, v)).
    Proof. by apply translate_reachable. Qed.

    (** An access reaches only a frame that its process was granted, with that permission. *)
    Theorem isolation : isolated s.
    Proof. by apply reachable_isolated. Qed.

    (** A frame that two pages share is writable through none. *)
    Theorem shared_frames_are_read_only k k' f p v :
      resident s k f → resident s k' f → k ≠ k' → translate (mmu s) p v ≠ Some (f, ReadWrite).
    Proof. by apply shared_not_writable. Qed.

    (** A frame is cleared before it changes hands: after any call but a fork, a page's
        frame holds zeros, or what that same page held before. *)
    Theorem frames_are_cleared c k f :
      let s' := operate s (Call c) in
      (∀ p child, c ≠ Fork p child) → resident s' k f →
      data s' (Frame f) = contents s k ∨ data s' (Frame f) = λ _, 0.
    Proof. by apply cleared_first. Qed.

    (** Nothing done by or for another process, and no swapping, changes what a page holds. *)
    Theorem integrity op p v o :
      affected op ≠ Some p → contents (operate s op) (p, v) o = contents s (p, v) o.
    Proof. intros. by apply others_unaffected. Qed.

    (** No frame is lost: the policy counts as free exactly those that back no page. *)
    Theorem no_frame_is_lost f :
      is_free _ (pool (os s)) f ↔ f < frame_count (placement D) ∧ ∀ k, ¬ resident s k f.
    Proof. by apply frames_accounted. Qed.
  End any_run.

  (** DVM with a buddy allocator of any size is such a design. *)
  Example dvm_is_sound order bitmap preload : sound (design_of (buddy_policy order) bitmap preload).
  Proof. apply sound_design_of, lawful_buddy. Qed.

  (** In it accesses succeed and fault, a frame is shared and copied, and one is reused. *)
  Example a_life_cycle bitmap :
    answers (small_dvm bitmap false) life_cycle = [Some 0; None; None; Some 42; Some 42; Some 0].
  Proof. destruct bitmap; run. Qed.

  (** A fork does leave two pages on one frame. *)
  Example a_shared_frame :
    let s := after (small_dvm false false) dirty [mmap 0 1; Call (Fork 0 1)] in
    resident s (0, 0) 0 ∧ resident s (1, 0) 0.
  Proof. split; unfold resident; run. Qed.

  (** Without preload, all that insiders observe, the caches' footprint included, is the same
      whatever memory held at first and whatever the outsiders store. *)
  Theorem noninterference D insider garbage garbage' ops ops' :
    sound D → preloads D = false → Forall2 (alike insider) ops ops' →
    observed insider (after D garbage ops) = observed insider (after D garbage' ops').
  Proof. intros. by apply observed_alike. Qed.

  (** An attack on one secret is alike to the same attack on any other. *)
  Example attacks_are_alike D secret secret' :
    Forall2 (alike (D := D) only_1) (meltdown secret) (meltdown secret').
  Proof. apply alike_meltdown. Qed.

  (** With preload, noninterference is false. *)
  Theorem preload_breaks_noninterference :
    ∃ D insider ops ops',
      sound D ∧ Forall2 (alike insider) ops ops' ∧
      observed insider (after D dirty ops) ≠ observed insider (after D dirty ops').
  Proof. apply preload_interferes. Qed.

  (** One attack learns the whole word. *)
  Theorem preload_reveals_the_secret secret secret' :
    let footprint w := observed only_1 (after (small_dvm false true) dirty (meltdown w)) in
    footprint secret = footprint secret' → secret = secret'.
  Proof. exact (preload_reveals secret secret'). Qed.

  (** Revealed on purpose: with VA = PA, where a mapping lands tells how much others have taken. *)
  Example addresses_reveal_allocation :
    (λ taken, answers (small_dvm false false) [mmap 0 taken; mmap 1 1; load 1 1; load 1 2]) <$> [1; 2] =
    [[Some 0; None]; [None; Some 0]].
  Proof. run. Qed.

  (** Revealed as on any shared cache: a secret that its owner uses as an address. *)
  Example addresses_reveal_secrets secret secret' :
    let footprint w := observed only_1 (after (small_dvm false false) dirty (careless w)) in
    footprint secret = footprint secret' → secret = secret'.
  Proof. exact (careless_reveals secret secret'). Qed.
End Dvm.

(** * Paging policies (Douglas 2011, Jantz et al. 2013, Azimi et al. 2007)

    To audit these, read definitions/paging/ as well. *)
Module Paging.
  Import Noninterference VmWitnesses PagingScenarios PolicyLaws StackDistance.

  (** Isolation holds for any policy that meets the interface. So does all else in [Dvm]. *)
  Theorem any_lawful_policy_isolates P bitmap preload (s : state (design_of P bitmap preload)) :
    lawful P → reachable s → isolated s.
  Proof. intros. apply Dvm.isolation; auto using sound_design_of. Qed.

  (** User-mode page management, colors and trays, and PATH all meet it, at any size. *)
  Theorem three_policies_are_lawful order trays :
    lawful (user_policy order) ∧ lawful (tray_policy order trays) ∧ lawful (path_policy order).
  Proof. auto using lawful_user, lawful_trays, lawful_path. Qed.

  (** Each takes a frame back and hands it to another process. *)
  Example three_policies_swap :
    [answers _ (swapping small_user (0, Overdue) (0, Calm));
     answers _ (swapping small_trays (Recycle 0) (Memnice 0 (N.eqb 1)));
     answers _ (swapping small_path (Logged [(0, 0)]) (Logged []))]%N =
    replicate 3 [Some 0; None; Some 0; Some 42]%N.
  Proof. run. Qed.

  (** Whatever a process writes in its own tables, an access through them, and the walk
      itself, reach only frames that it was granted. *)
  Theorem user_tables_are_confined D (s : state D) p root q :
    sound D → reachable s →
    ∃ events, log (operate s (UserAccess p root q)) = events ++ log s ∧
      ∀ p' kind f o, Reached p' kind f o ∈ events → p' = p ∧ granted s p kind f.
  Proof. intros. by apply user_access_confined. Qed.

  (** Those tables do work: the access goes to the page that they name. *)
  Theorem user_tables_translate D (s : state D) p root kind v o w named :
    sound D → reachable s → checked (walk (user_tables s p) root v) kind = Some named →
    head (log (operate s (UserAccess p root (Request kind v o w)))) =
      Some (Answered p (answer s p (Request kind named o w))).
  Proof. intros. apply user_access_spec; auto using invariant_reachable. Qed.

  (** A process that claims all of memory reads its own frame, and faults on another's. *)
  Example a_hostile_table : (λ v, last (answers _ (hostile v))) <$> [3; 0]%N = [Some (Some 0%N); Some None].
  Proof. run. Qed.

  (** One pass with the stack gives exactly LRU's misses at every size. With ranks counted in
      groups, it does so at every multiple of the group. *)
  Theorem stack_gives_lru_misses group j (trace : list N) resident misses :
    0 < group → lru (group * j) trace resident misses → misses = curve group j trace.
  Proof. apply lru_curve. Qed.

  (** LRU can run any trace in any room. *)
  Example lru_always_runs room (trace : list N) :
    0 < room → ∃ resident misses, lru room trace resident misses.
  Proof. apply lru_total. Qed.

  (** A page's rank is its stack distance: how many distinct pages have been used since. *)
  Theorem rank_is_stack_distance (x : N) trace :
    rank x (lru_stack trace) = size (list_to_set (since x trace) : gset N).
  Proof. apply rank_distinct. Qed.

  (** When a page moves to the top, the ranks above it increase, as in Algorithm 1. None decreases. *)
  Theorem ranks_above_increase (x y : N) trace :
    y ∈ trace → y ≠ x →
    let before z := rank z (lru_stack trace) in
    rank y (lru_stack (x :: trace)) = if decide (before y < before x) then S (before y) else before y.
  Proof. apply rank_cons. Qed.

  (** A loop over three pages misses every time until all three fit. *)
  Example a_loop : (λ room, curve 1 room [3; 2; 1; 3; 2; 1]%N) <$> [1; 2; 3] = [6; 6; 3].
  Proof. done. Qed.
End Paging.
