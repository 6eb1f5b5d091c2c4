//! As much of the shell's syntax as rules need.

/// The words of a command that only starts one program. `None` if it chains, redirects or substitutes.
pub fn words(line: &str) -> Option<Vec<String>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    for character in line.chars() {
        match (quote, character) {
            (Some(open), _) if open == character => quote = None,
            (None | Some('"'), '$' | '`' | '\\') => return None,
            (None, ';' | '&' | '|' | '<' | '>' | '(' | ')' | '{' | '}' | '\n' | '\r' | '#' | '~') => return None,
            (None, ' ' | '\t') => words.extend(word.take()),
            (None, '\'' | '"') => {
                quote = Some(character);
                word.get_or_insert_default();
            }
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    quote.is_none().then_some(words)
}

/// Whatever in a line may be a command: from each word of each part to that part's end, without quotes or a folder.
/// So `sudo /bin/rm -r x` has the part `rm -r x`.
pub(super) fn parts(line: &str) -> impl Iterator<Item = String> {
    const MAX_LEADING_WORDS: usize = 16;
    line.split([';', '&', '|', '(', ')', '{', '}', '`', '\n']).flat_map(|part| {
        let plain = part.replace(['\'', '"', '\\'], "");
        let words: Vec<&str> = plain.split_whitespace().collect();
        let from = |start: usize| {
            let program = words[start].rsplit('/').take(1);
            program.chain(words[start + 1..].iter().copied()).collect::<Vec<_>>().join(" ")
        };
        (0..words.len().min(MAX_LEADING_WORDS)).map(from).collect::<Vec<_>>()
    })
}
