//! How a worker's slots are shared among its partitions, so that a slow or flooded one can't hold them all.

/// The most that one read takes.
pub(super) const BATCH: usize = 256;

/// What to take next.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Share {
    /// The positions of the partitions that may start a job.
    pub partitions: Vec<usize>,
    /// How many they may start together.
    pub jobs: usize,
}

impl Share {
    /// For a read whose limit is on each partition.
    pub fn each(&self) -> usize {
        (self.jobs / self.partitions.len().max(1)).max(1)
    }
}

/// `in_hand` counts each partition's jobs. A slot is kept back for each that has none, up to a quarter of all.
pub(super) fn next(capacity: usize, in_hand: &[usize]) -> Share {
    let free = capacity.saturating_sub(in_hand.iter().sum());
    let idle: Vec<usize> = (0..in_hand.len()).filter(|&at| in_hand[at] == 0).collect();
    match free.saturating_sub(idle.len().min(capacity / 4)) {
        _ if free == 0 => Share { partitions: Vec::new(), jobs: 0 },
        0 => Share { partitions: idle, jobs: 1 },
        open => Share { partitions: (0..in_hand.len()).collect(), jobs: open.min(BATCH) },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_slots_are_for_partitions_that_have_none() {
        assert_eq!(next(8, &[5, 0, 0]), Share { partitions: vec![0, 1, 2], jobs: 1 });
        assert_eq!(next(8, &[6, 0, 0]), Share { partitions: vec![1, 2], jobs: 1 });
        assert_eq!(next(8, &[6, 1, 0]), Share { partitions: vec![2], jobs: 1 });
        assert_eq!(next(8, &[6, 1, 1]).partitions, [0; 0]);
    }

    #[test]
    fn a_lone_partition_or_a_small_worker_keeps_nothing_back() {
        assert_eq!(next(8, &[7]), Share { partitions: vec![0], jobs: 1 });
        assert_eq!(next(3, &[2, 0]), Share { partitions: vec![0, 1], jobs: 1 });
        assert_eq!(next(10_000, &[0, 0]), Share { partitions: vec![0, 1], jobs: BATCH });
        assert_eq!([next(10_000, &[0, 0]).each(), next(8, &[5, 0, 0]).each()], [BATCH / 2, 1]);
    }
}
