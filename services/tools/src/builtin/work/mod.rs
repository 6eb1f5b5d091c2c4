use crate::tool::Entry;

pub fn tools() -> Vec<Entry> {
    Vec::new()
}
