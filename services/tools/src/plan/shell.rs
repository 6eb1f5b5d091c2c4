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
pub fn parts(line: &str) -> impl Iterator<Item = String> {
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn the_words_of_a_plain_command_are_those_that_the_shell_passes(line in "(a|가| |\t|'|\"|'[;$a \"]'|\"[;a ']\"|[;$#\\\\]){0,6}") {
            if let Some(words) = words(&line) {
                let printed = std::process::Command::new("bash").args(["-c", &format!("printf '[%s]' first {line}")]).output();
                let expected: String = words.iter().flat_map(|word| ["[", word, "]"]).collect();
                prop_assert_eq!(String::from_utf8(printed.unwrap().stdout).unwrap(), format!("[first]{expected}"));
            }
        }

        #[test]
        fn a_command_is_found_behind_any_chain_folder_or_quotes(
            before in "(ls( -l)? ?(;|&&|\\||\n) ?|\\(|\\$\\(|`|sudo |A=1 ){0,4}(/bin/)?", program in "rm|'rm'|r\"m\"|\\\\rm",
        ) {
            let line = format!("{before}{program}  -r x");
            prop_assert!(parts(&line).any(|part| part == "rm -r x"));
        }
    }

    #[test]
    fn fuzz_commands() {
        guildhall_fuzz::fuzz(&["A=1 sudo /bin/rm -r 'a b' \"$(c)\" && d | e; {`f`}"], |text| {
            assert!(words(text).unwrap_or_default().concat().len() <= text.len());
            assert!(parts(text).map(|part| part.len()).sum::<usize>() <= 16 * text.len());
        });
    }
}
