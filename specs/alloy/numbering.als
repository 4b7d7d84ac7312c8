/*
 * Numbers the events thread by thread, so that a search meets each program once rather than
 * once for every numbering. The scope of Event becomes exact, which loses nothing: a smaller
 * execution is a larger one with some threads that hold only a fence.
 */
module numbering

open execution
open util/ordering[execution/Event] as Events

fun successor: Event -> Event { po - po.po }

fact threadsAreNumberedInOrder { successor in Events/next }
