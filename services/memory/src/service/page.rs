const DEFAULT_SIZE: u32 = 100;
const MAX_SIZE: u32 = 1000;

/// One page of `items`, and the next page's token: the last key, so nothing is skipped when the list changes.
pub fn page<T>(mut items: Vec<T>, size: u32, token: &str, key: impl Fn(&T) -> String) -> (Vec<T>, String) {
    let size = if size == 0 { DEFAULT_SIZE } else { size.min(MAX_SIZE) } as usize;
    items.retain(|item| key(item).as_str() > token);
    items.sort_by_cached_key(&key);
    let next = if items.len() > size { key(&items[size - 1]) } else { String::new() };
    items.truncate(size);
    (items, next)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_cover_the_list_once() {
        let page = |token| page(vec!["c", "a", "b"], 2, token, ToString::to_string);
        assert_eq!(page(""), (vec!["a", "b"], "b".to_owned()));
        assert_eq!(page("b"), (vec!["c"], String::new()));
    }
}
