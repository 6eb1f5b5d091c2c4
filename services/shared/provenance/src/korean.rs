//! The particles that Korean writes straight after a name or an address.

const PARTICLES: [&str; 25] = [
    "은",
    "는",
    "이",
    "가",
    "을",
    "를",
    "에",
    "에서",
    "에게",
    "와",
    "과",
    "도",
    "만",
    "의",
    "으로",
    "로",
    "께",
    "한테",
    "랑",
    "이랑",
    "님",
    "씨",
    "부터",
    "까지",
    "입니다",
];
/// As in `에서` and then `는`.
const MAX_IN_A_ROW: usize = 2;

/// Whether what follows a name is a particle, and so no part of it.
pub fn begins_with_particle(rest: &str) -> bool {
    PARTICLES.iter().any(|particle| rest.starts_with(particle))
}

/// Only from an address in Latin letters: at the end of a Korean path, a particle can't be told from a syllable.
pub(crate) fn without_particles(link: &str) -> &str {
    let mut rest = link;
    for _ in 0..MAX_IN_A_ROW {
        rest = PARTICLES
            .iter()
            .filter_map(|particle| rest.strip_suffix(particle))
            .min_by_key(|it| it.len())
            .unwrap_or(rest);
    }
    if rest.ends_with(|last: char| last.is_ascii_alphanumeric()) { rest } else { link }
}
