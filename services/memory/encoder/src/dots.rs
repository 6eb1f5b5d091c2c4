//! Comparing one vector with many.

/// The dot product of `query` and each of these rows of `table`, whose rows are as long as it is.
pub fn dots(query: &[i8], table: &[i8], rows: &[usize]) -> Vec<i32> {
    let (query, mut dots) = (query.iter().copied().map(i16::from).collect::<Vec<_>>(), vec![0; rows.len()]);
    // What is inlined here is compiled for the widest vector instructions that the CPU turns out to have.
    pulp::Arch::new().dispatch(
        #[inline(always)]
        || {
            for (dot, row) in dots.iter_mut().zip(rows) {
                let mut sum = 0;
                for (&a, &b) in query.iter().zip(&table[row * query.len()..][..query.len()]) {
                    sum += i32::from(a) * i32::from(b);
                }
                *dot = sum;
            }
        },
    );
    dots
}
