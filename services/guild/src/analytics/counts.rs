//! Whole numbers as spreadsheets format them.

use super::remarks::CellFault;

const UNKNOWN: [&str; 7] = ["", "-", "–", "—", "n/a", "na", "null"];

/// How one column writes its numbers.
#[derive(Clone, Copy)]
pub struct Counts {
    /// Whether a point before three digits is known to group thousands. In `5.000` alone it could be either.
    points_group: bool,
}

impl Counts {
    pub fn of_column<'a>(mut cells: impl Iterator<Item = &'a str>) -> Self {
        // A count has no fraction, so other digits than zeros after a point are thousands.
        Self {
            points_group: cells
                .any(|cell| grouped(cell, '.').is_some_and(|count| !count.is_multiple_of(1000) && count > 999)),
        }
    }

    /// `None` for a cell that says that the count is not known.
    pub fn read(self, cell: &str) -> Result<Option<u64>, CellFault> {
        if UNKNOWN.iter().any(|mark| mark.eq_ignore_ascii_case(cell)) {
            return Ok(None);
        }
        let text = cell.trim_start_matches(['+', '\'']).trim_end_matches(['회', '건', '명']).trim_end();
        let text = text.replace(['\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'], " ");
        let whole = |text: &str| [',', ' ', '.'].into_iter().find_map(|mark| grouped(text, mark));
        let is_unclear = !self.points_group && text.ends_with(".000") && text.matches('.').count() == 1;
        let without_zeros = || {
            let (number, fraction) = text.rsplit_once(['.', ','])?;
            whole(number).filter(|_| fraction.bytes().all(|digit| digit == b'0'))
        };
        let count = match whole(&text) {
            Some(_) if is_unclear => None,
            count => count.or_else(without_zeros).or_else(|| with_exponent(&text)),
        };
        count.map(Some).ok_or(CellFault::Count)
    }
}

/// Digits, perhaps with a mark before each three.
fn grouped(text: &str, mark: char) -> Option<u64> {
    let is_sound = text.split(mark).skip(1).all(|group| group.len() == 3) && !text.starts_with(mark);
    let is_zero_first = text.starts_with('0') && text.contains(mark);
    text.replace(mark, "").parse().ok().filter(|_| is_sound && !is_zero_first)
}

/// A spreadsheet's `1.2E+03`.
fn with_exponent(text: &str) -> Option<u64> {
    let number: f64 = text.replace(',', ".").parse().ok().filter(|_| text.contains(['e', 'E']))?;
    ((0.0..1e15).contains(&number) && number.fract() == 0.0).then_some(number as u64)
}
