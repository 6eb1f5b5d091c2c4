//! The `*** Begin Patch` format, which coding models are trained to write.

use std::borrow::Cow;

use guildhall_text::first_bytes;
use unicode_normalization::UnicodeNormalization;

const MAX_FILES: usize = 100;
const MAX_LINES: usize = 1_000_000;
/// How many lines are compared for each line of the file and the patch. Only a file of like lines comes near it.
const COMPARISONS_PER_LINE: usize = 50;

#[derive(Debug, PartialEq, Eq)]
pub enum Step<'a> {
    Add(String),
    Delete,
    Update { move_to: Option<&'a str>, hunks: Vec<Hunk<'a>> },
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Hunk<'a> {
    /// A line that comes before it, such as the head of its function.
    after: &'a str,
    /// Each with its sign: ` `, `-` or `+`.
    lines: Vec<(char, &'a str)>,
    at_end: bool,
}

pub fn parse(input: &str) -> Result<Vec<(&str, Step<'_>)>, String> {
    let body = input.trim().strip_prefix("*** Begin Patch").and_then(|rest| rest.strip_suffix("*** End Patch"));
    let body = body.ok_or("a patch starts with `*** Begin Patch` and ends with `*** End Patch`")?;
    let mut steps: Vec<(&str, Step)> = Vec::new();
    for (line, number) in body.lines().zip(1..) {
        let after = |mark| line.strip_prefix(mark).map(str::trim);
        let opened = (after("*** Add File:").map(|path| (path, Step::Add(String::new()))))
            .or(after("*** Delete File:").map(|path| (path, Step::Delete)))
            .or(after("*** Update File:").map(|path| (path, Step::Update { move_to: None, hunks: Vec::new() })));
        match opened {
            Some(step) => steps.push(step),
            None if steps.last_mut().is_some_and(|(_, step)| step.take(line)) || line.trim().is_empty() => {}
            None => {
                return Err(format!(
                    "line {number} of the patch is not valid at that point: {:?}",
                    first_bytes(line, 80)
                ));
            }
        }
    }
    if (1..=MAX_FILES).contains(&steps.len()) {
        Ok(steps)
    } else {
        Err(format!("a patch names 1 to {MAX_FILES} files"))
    }
}

impl<'a> Step<'a> {
    /// Whether the line belongs to this step.
    fn take(&mut self, line: &'a str) -> bool {
        let (sign, rest) = (line.chars().next().unwrap_or(' '), line.get(1..).unwrap_or_default());
        match (self, sign) {
            (Self::Add(text), '+') => text.extend([rest, "\n"]),
            (Self::Add(text), ' ') if line.is_empty() => text.push('\n'),
            (Self::Update { move_to, hunks }, '*') => match (line.strip_prefix("*** Move to:"), hunks.last_mut()) {
                (Some(path), None) => *move_to = Some(path.trim()),
                (None, Some(hunk)) if line.trim_end() == "*** End of File" => hunk.at_end = true,
                _ => return false,
            },
            (Self::Update { hunks, .. }, '@') if line.starts_with("@@") => {
                // The line numbers of a unified diff are not needed to find the place.
                let after = if line.starts_with("@@ -") { "" } else { line[2..].trim() };
                hunks.push(Hunk { after, ..Hunk::default() });
            }
            (Self::Update { hunks, .. }, ' ' | '-' | '+') => match hunks.last_mut() {
                Some(hunk) => hunk.lines.push((sign, rest)),
                None if line.is_empty() => {}
                None => hunks.push(Hunk { lines: vec![(sign, rest)], ..Hunk::default() }),
            },
            _ => return false,
        }
        true
    }
}

/// Lines that are not changed keep their bytes; new ones take the file's line ending.
pub fn apply(text: &str, hunks: &[Hunk]) -> Result<String, String> {
    let body = text.trim_start_matches('\u{feff}');
    let ending = if body.contains("\r\n") { "\r\n" } else { "\n" };
    let lines: Vec<&str> = body.split_inclusive('\n').take(MAX_LINES + 1).collect();
    if lines.len() > MAX_LINES {
        return Err("it has over a million lines; change it with `edit`".to_owned());
    }
    let compared: Vec<Cow<str>> = lines.iter().map(|line| plain(line)).collect();
    let size = lines.len() + hunks.iter().map(|hunk| hunk.lines.len()).sum::<usize>();
    let mut comparisons_left = MAX_LINES + COMPARISONS_PER_LINE * size;
    let (mut kept, mut at) = (Vec::<Cow<str>>::new(), 0);
    for hunk in hunks {
        let mut from = at;
        if !hunk.after.is_empty() {
            let head = plain(hunk.after);
            let found = compared[at..].iter().position(|line| line.trim_start().starts_with(&*head));
            from += found.ok_or_else(|| format!("there is no line {head:?}"))?;
        }
        let old: Vec<Cow<str>> =
            hunk.lines.iter().filter(|(sign, _)| *sign != '+').map(|(_, line)| plain(line)).collect();
        let mut places = (from..=lines.len()).filter(|start| {
            let alike = compared[*start..].iter().zip(&old).take(comparisons_left).take_while(|(a, b)| a == b).count();
            comparisons_left = comparisons_left.saturating_sub(alike + 1);
            alike == old.len()
        });
        let start = match (old.is_empty(), hunk.after.is_empty()) {
            (true, false) => Some(from + 1),
            (is_addition, _) if is_addition || hunk.at_end => places.next_back(),
            _ => places.next(),
        };
        let start = start.ok_or_else(|| match comparisons_left {
            0 => "too many of its lines are alike to place the hunks; open each with `@@` and a line that stands out"
                .into(),
            _ => format!("these lines are not there, in this order:\n{}", old.join("\n")),
        })?;
        kept.extend(lines[at..start].iter().copied().map(Cow::from));
        at = start;
        for (sign, line) in &hunk.lines {
            kept.extend(match sign {
                '+' => Some(format!("{line}{ending}").into()),
                ' ' => Some(lines[at].into()),
                _ => None,
            });
            at += usize::from(*sign != '+');
        }
    }
    kept.extend(lines[at..].iter().copied().map(Cow::from));
    for line in kept.iter_mut().rev().skip(1).filter(|line| !line.ends_with('\n')) {
        line.to_mut().push_str(ending);
    }
    Ok(text[..text.len() - body.len()].to_owned() + &kept.concat())
}

/// A line as it is compared.
fn plain(line: &str) -> Cow<'_, str> {
    let line = line.trim_end();
    if line.is_ascii() { line.into() } else { line.nfc().collect::<String>().into() }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn update(text: &str, hunks: &str) -> Result<String, String> {
        let input = format!("*** Begin Patch\n*** Update File: a\n{hunks}\n*** End Patch");
        match parse(&input)?.remove(0).1 {
            Step::Update { hunks, .. } => apply(text, &hunks),
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn a_patch_adds_deletes_and_moves() {
        let input = "*** Begin Patch\r\n*** Add File: 새.md\r\n+가\r\n*** Delete File: b\r\n\
                     *** Update File: c\r\n*** Move to: d\r\n*** End Patch\r\n";
        let moved = Step::Update { move_to: Some("d"), hunks: Vec::new() };
        assert_eq!(parse(input).unwrap(), [("새.md", Step::Add("가\n".into())), ("b", Step::Delete), ("c", moved)]);
        assert!(parse("*** Begin Patch\n*** Add File: a\n한글\n*** End Patch").unwrap_err().starts_with("line 3"));
    }

    #[test]
    fn a_hunk_lands_after_its_heading_or_at_the_end() {
        let text = "fn a\n  x\nfn b\n  x";
        assert_eq!(update(text, "@@ fn b\n-  x\n+  y").unwrap(), "fn a\n  x\nfn b\n  y\n");
        assert_eq!(update(text, "@@\n-  x\n*** End of File").unwrap(), "fn a\n  x\nfn b\n");
        assert_eq!(update(text, "@@\n+z").unwrap(), "fn a\n  x\nfn b\n  x\nz\n");
        assert!(update(text, "@@\n fn b\n-  q").unwrap_err().contains("not there"));
    }

    #[test]
    fn a_file_is_patched_as_it_was_saved() {
        let kept: String = "배포".nfd().collect();
        let patched = update(&format!("\u{feff}{kept}\r\nold\r\n"), " 배포\n-old\n+new").unwrap();
        assert_eq!(patched, format!("\u{feff}{kept}\r\nnew\r\n"));
    }

    proptest! {
        #[test]
        fn no_patch_panics(text in "[a가\n]{0,12}", hunks in "([ +-]|@@ )[a가]{0,2}(\n([ +-]|@@ |가)[a가]{0,2}){0,6}") {
            update(&text, &hunks).ok();
        }
    }

    #[test]
    fn a_hunk_that_nearly_fits_everywhere_is_given_up() {
        let failure = update(&"a\n".repeat(50_000), &format!("{}-b", " a\n".repeat(25_000))).unwrap_err();
        assert!(failure.contains("too many of its lines are alike"), "{failure}");
    }

    #[test]
    fn fuzz_patches() {
        let sample = "a\n가\nb\r\n*** Begin Patch\n*** Update File: a\n*** Move to: b\n@@ a\n a\n-가\n+c\n@@\n+d\n\
                      *** End of File\n*** Add File: c\n+e\n*** Delete File: d\n*** End Patch";
        guildhall_fuzz::fuzz(&[sample], |text| {
            let (file, patch) = text.split_at(text.find("*** Begin").unwrap_or(0));
            for (_, step) in parse(patch).unwrap_or_default() {
                let Step::Update { hunks, .. } = step else { continue };
                assert!(apply(file, &hunks).unwrap_or_default().len() <= 2 * text.len());
            }
        });
    }
}
