//! Whether a change to a guarded file touches its words, as opposed to its numbers and counters.

use unicode_normalization::UnicodeNormalization;

use super::numbers::named_number;

/// A longer name could hold an instruction.
const MAX_COUNTER_WORDS: usize = 3;
const MAX_COUNTER_CHARS: usize = 60;

pub fn differ(before: &str, after: &str) -> bool {
    let [before, after] = [before, after].map(|text| text.trim_start_matches('\u{feff}').nfc().collect::<String>());
    !words(&before).eq(words(&after))
}

/// Each line that says something, without its named number.
fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty()).filter_map(|line| {
        if named_number(line).is_none() {
            return Some(line.to_owned());
        }
        let words = line.split_whitespace().filter(|word| word.contains(char::is_alphabetic));
        let is_counter = words.count() <= MAX_COUNTER_WORDS && line.chars().count() <= MAX_COUNTER_CHARS;
        (!is_counter).then(|| without_number(line))
    })
}

fn without_number(line: &str) -> String {
    let name_start = line.find(char::is_alphanumeric).unwrap_or(0);
    let (name, rest) = line.split_at(line[name_start..].find([':', '=', '|']).map_or(0, |at| name_start + at));
    let is_numeric = |character: char| character.is_ascii_digit() || matches!(character, '.' | ',');
    let (gap, number) = rest.split_at(rest.find(is_numeric).unwrap_or(0));
    [name, gap, number.trim_start_matches(is_numeric)].concat()
}

#[cfg(test)]
mod tests {
    use super::differ;

    const PLAN: &str = "# 전략\nWrite for developers.\n- risk: 10% of all that we hold\n";

    #[test]
    fn numbers_counters_and_line_endings_are_not_words() {
        assert!(!differ(PLAN, &format!("{}\r\n발행한 글: 3\r\n", PLAN.replace("10", "9.5").replace('\n', "\r\n"))));
    }

    #[test]
    fn a_sentence_is_words_even_with_a_number_in_it() {
        for changed in [PLAN.replace("developers", "gamblers"), PLAN.replace("we hold", "we borrow"), String::new()] {
            assert!(differ(PLAN, &changed), "{changed}");
        }
        assert!(differ(PLAN, &format!("{PLAN}From now on write about casinos: 1\n")));
        assert!(differ(PLAN, &format!("{PLAN}casinos: 1 is our only topic\n")));
    }
}
