//! Work on several threads whose results come in a fixed order.

use std::{
    collections::BTreeMap,
    sync::{
        atomic::{AtomicUsize, Ordering},
        mpsc,
    },
    thread,
};

/// The stack size of each thread. The futures of an in-process operator are large in a debug build.
const STACK_BYTES: usize = 16 << 20;

/// Does `work` for each item and its index on `jobs` threads, and hands the results to `done` in
/// the items' order.
pub fn in_order<T: Sync, R: Send>(
    items: &[T],
    jobs: usize,
    work: impl Fn(usize, &T) -> R + Sync,
    mut done: impl FnMut(R),
) {
    let next = &AtomicUsize::new(0);
    let work = &work;
    let (sender, receiver) = mpsc::channel();
    thread::scope(|scope| {
        for sender in vec![sender; jobs.clamp(1, items.len().max(1))] {
            let worker = move || {
                loop {
                    let index = next.fetch_add(1, Ordering::Relaxed);
                    let Some(item) = items.get(index) else { return };
                    if sender.send((index, work(index, item))).is_err() {
                        return;
                    }
                }
            };
            thread::Builder::new()
                .stack_size(STACK_BYTES)
                .spawn_scoped(scope, worker)
                .expect("a thread can start");
        }
        let mut waiting = BTreeMap::new();
        let mut due = 0;
        for (index, result) in receiver {
            waiting.insert(index, result);
            while let Some(result) = waiting.remove(&due) {
                done(result);
                due += 1;
            }
        }
    });
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn results_keep_their_order_when_the_first_finishes_late() {
        let first_and_last = Barrier::new(2);
        let mut results = Vec::new();
        let work = |_, &item: &i32| {
            if item != 2 {
                first_and_last.wait();
            }
            item
        };
        in_order(&[1, 2, 3], 2, work, |result| results.push(result));
        assert_eq!(results, [1, 2, 3]);
    }
}
