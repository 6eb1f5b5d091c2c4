//! What a report says about commits and pushes, in English or Korean.
//!
//! A wrong reading would fail honest work, so only a plain statement counts. Whatever is missed here, the delegator
//! still gets the repository's real state beside the report.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use unicode_normalization::UnicodeNormalization;

/// What a report says of one act.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub struct Stance {
    pub is_claimed: bool,
    /// Whether it says that something was left undone. A report can say both, of different files.
    pub is_denied: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub struct NamedCommit {
    pub id: String,
    /// Whether the report says that the work was committed as this one.
    pub is_its_own: bool,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Statements {
    pub commit: Stance,
    pub push: Stance,
    pub named: Vec<NamedCommit>,
}

const NEGATIONS: &str = "not no nothing never neither nor none without cannot unable failed";
const CONDITIONS: &str = "be being if once until unless when whenever before that which who whether get gets \
    previously earlier originally ago";
/// These stand between a subject and its verb.
const AUXILIARIES: &str = "is are was were has have had been now also just finally successfully already : ( git";
const DOERS: &str = "i we i've we've";
const WORK: &str = "change changes fix fixes work everything all it it's them they both file files edit edits \
    update updates code patch branch commit commits done status result";
const BREAKS: &str = ", and or but then so though although however";
/// Other things that are committed or pushed.
const OTHER_SENSES: &str = "transaction transactions offset offsets row rows database db memory notification \
    notifications image images stack queue array list event events button deadline down back \
    트랜잭션 오프셋 데이터베이스 알림 이미지 스택 큐 배열 이벤트";
const GIT_WORDS: &str = "git commit commits committed branch origin upstream remote github gitlab main master repo \
    repository pr";
const COMMIT_WORDS: &str = "commit commits committed head pushed landed merged fixed revision";
/// These stand between the word "commit" and its id.
const LINKS: &str = "as in at is was are it them to on main master with hash id sha and now locally : ( , 해시 완료";
const HEX_WORDS: &str = "acceded defaced effaced";

fn pattern(source: &str) -> Option<Regex> {
    Regex::new(source).ok()
}

static QUOTATION: LazyLock<Option<Regex>> = LazyLock::new(|| pattern(r#""[^"\n]*"|“[^”\n]*”|`[^`\n]+`"#));
static SENTENCE_END: LazyLock<Option<Regex>> = LazyLock::new(|| pattern(r"[.!?。](\s|$)|[;\n—]| - "));
static WORD: LazyLock<Option<Regex>> = LazyLock::new(|| pattern(r"#?[a-z0-9]+(['._-][a-z0-9]+)*|[가-힣]+|[,:(]"));
/// The act, and what follows it and its particle.
static KOREAN_ACT: LazyLock<Option<Regex>> = LazyLock::new(|| {
    pattern(r"(커밋|푸시|푸쉬|commit|push)(?:을|를|도|은|는|이|가|까지)?\s*(?:모두|다|아직|전부)?\s*")
});
static KOREAN_DONE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    pattern(concat!(
        r"^(?:(?:완료|생성)?\s*(?:했|하였|됐|되었)|마쳤|끝냈|만들었|남겼|해\s*(?:두었|뒀|놓았))(?:습|어요|음|고|으|지만|는데|다\s*$)",
        r"|^(?:완료|완료함|완료됨|함|됨)\s*(?:$|[,:(!]|입니다)"
    ))
});
static KOREAN_JOINED: LazyLock<Option<Regex>> =
    LazyLock::new(|| pattern(r"^(?:하고|하여|해서|한\s*(?:뒤|후|다음)|후|및|과|와|[,/·&])"));
static KOREAN_PAST: LazyLock<Option<Regex>> =
    LazyLock::new(|| pattern(r"[았었했였렸쳤]습니다|[았었했였렸쳤](?:어요|음|다)|완료\s*$"));
static KOREAN_NOT: LazyLock<Option<Regex>> =
    LazyLock::new(|| pattern(r"않|못|없|실패|(?:^|\s)안\s*[했하함됨됐되]|도록"));

fn is_match(regex: &LazyLock<Option<Regex>>, text: &str) -> bool {
    regex.as_ref().is_some_and(|regex| regex.is_match(text))
}

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn has(list: &str, words: &[&str]) -> bool {
    words.iter().any(|word| is_in(list, word))
}

fn is_negation(word: &&str) -> bool {
    is_in(NEGATIONS, word) || word.ends_with("n't")
}

fn is_id(word: &str) -> bool {
    matches!(word.len(), 7..=40 | 64) && word.bytes().all(|byte| byte.is_ascii_hexdigit()) && !is_in(HEX_WORDS, word)
}

pub fn read(report: &str) -> Statements {
    let mut statements = Statements::default();
    let (Some(quotation), Some(sentence_end), Some(word)) = (&*QUOTATION, &*SENTENCE_END, &*WORD) else {
        return statements;
    };
    let text = report.nfc().collect::<String>().to_lowercase().replace('’', "'").replace("force-push", "push");
    // A quoted label or name states nothing, but an id is often quoted.
    let text = quotation.replace_all(&text, |quoted: &Captures| {
        let inside = quoted[0].trim_matches(['"', '“', '”', '`']);
        if is_id(inside) || is_in(GIT_WORDS, inside) && inside != "committed" { inside } else { "a.name" }.to_owned()
    });
    let text = text.replace('*', "").replace(" & ", " and ").replace(":\n- ", ": ").replace(":\n", ": ");
    for sentence in sentence_end.split(&text) {
        let words: Vec<&str> = word.find_iter(sentence).map(|found| found.as_str()).collect();
        let mut of_sentence = Statements::default();
        read_english(&words, &mut of_sentence);
        read_korean(sentence, &mut of_sentence);
        for (all, one) in [(&mut statements.commit, of_sentence.commit), (&mut statements.push, of_sentence.push)] {
            all.is_claimed |= one.is_claimed;
            all.is_denied |= one.is_denied;
        }
        statements.named.extend((0..words.len()).filter_map(|at| named(&words, at, of_sentence.commit.is_claimed)));
    }
    statements
}

fn read_english(words: &[&str], statements: &mut Statements) {
    // How the clause before ended, since "not tested, committed or pushed" denies all three.
    let (mut was_claim, mut was_denial, mut is_list) = (false, false, false);
    for clause in words.split_inclusive(|word| is_in(BREAKS, word)) {
        let (last, rest) = clause.split_last().unwrap_or((&"", &[]));
        let (clause, continues) = if is_in(BREAKS, last) { (rest, is_in(", and or", last)) } else { (clause, false) };
        if clause.is_empty() {
            is_list &= continues;
            continue;
        }
        let inherits = is_list && clause[0].ends_with("ed");
        let is_denial = clause.iter().any(is_negation) || inherits && was_denial;
        let mut is_claim = !is_denial && !has(CONDITIONS, clause) && (!inherits || was_claim);
        for (at, word) in clause.iter().enumerate() {
            let stance = match word.trim_start_matches("un") {
                "commit" | "committed" | "committing" => &mut statements.commit,
                "push" | "pushed" | "pushing" => &mut statements.push,
                _ => continue,
            };
            // "No uncommitted changes" admits nothing.
            let is_left_undone = word.starts_with("un") != is_denial;
            stance.is_denied |= is_left_undone;
            if is_in("committed pushed", word) {
                is_claim = (!inherits || was_claim) && states(clause, at, words);
                stance.is_claimed |= is_claim;
            }
            let is_made = clause[..at].iter().rev().find(|word| !is_in("a one the new single", word));
            if *word == "commit" && is_made.is_some_and(|verb| is_in("made created", verb)) {
                let is_by_doer = is_in(DOERS, clause[0]) || is_in("made created", clause[0]);
                stance.is_claimed |= is_by_doer && !is_denial && clause.get(at + 1).is_none_or(|it| ends_a_commit(it));
            }
        }
        (was_claim, was_denial) = (is_claim, is_denial);
        is_list = continues && clause.last().is_some_and(|word| word.ends_with("ed"));
    }
}

/// Whether this word leaves the "commit" before it a commit, as "message" or "hook" does not.
fn ends_a_commit(word: &str) -> bool {
    is_id(word) || is_in("on in with for ( :", word)
}

/// Whether the verb at this place says that the work itself was committed or pushed with git.
fn states(clause: &[&str], at: usize, sentence: &[&str]) -> bool {
    let (before, after) = (&clause[..at], &clause[at + 1..]);
    let subject = before.iter().rev().find(|word| !is_in(AUXILIARIES, word));
    let is_by_doer = subject.is_some_and(|word| is_in(DOERS, word));
    let is_of_work = subject.is_none_or(|word| is_in(WORK, word) || word.contains('.'));
    let object = after.iter().find(|word| **word != ":");
    let is_undone = before.iter().any(is_negation) || object.is_some_and(|it| is_negation(it) || *it == "false");
    let is_supposed =
        !is_by_doer && (has(CONDITIONS, before) || has("already", before) || has("by earlier ago", after));
    let names_git = sentence.iter().any(|word| *word != clause[at] && is_in(GIT_WORDS, word));
    let is_git = match (clause[at], object) {
        _ if has(OTHER_SENSES, clause) => false,
        (_, None) => true,
        ("committed", Some(&"to")) => names_git,
        ("committed", Some(_)) => true,
        (_, Some(_)) => names_git || after.iter().take(2).any(|word| is_in(WORK, word) || is_id(word)),
    };
    (is_by_doer || is_of_work) && is_git && !is_undone && !is_supposed
}

fn read_korean(sentence: &str, statements: &mut Statements) {
    let Some(act) = &*KOREAN_ACT else { return };
    for found in act.captures_iter(sentence) {
        let Some(whole) = found.get(0) else { continue };
        let (before, after) = (&sentence[..whole.start()], &sentence[whole.end()..]);
        let is_other = |word: &str| word == "이미" || OTHER_SENSES.split(' ').any(|other| is_stem(other, word));
        if before.split_whitespace().rev().take(2).any(is_other) {
            continue;
        }
        let stance = if is_in("커밋 commit", &found[1]) { &mut statements.commit } else { &mut statements.push };
        let is_negated = is_match(&KOREAN_NOT, after);
        let is_done = is_match(&KOREAN_DONE, after)
            || is_match(&KOREAN_JOINED, after) && is_match(&KOREAN_PAST, after) && !is_negated;
        stance.is_claimed |= is_done;
        stance.is_denied |= !is_done && is_negated;
    }
}

/// Whether a word is this noun, with or without a Korean particle.
fn is_stem(noun: &str, word: &str) -> bool {
    word.strip_prefix(noun).is_some_and(|rest| is_in("을 를 에 이 가 은 는 도", rest))
}

/// The word at this place, if it is given as a commit's id.
fn named(words: &[&str], at: usize, claims_commit: bool) -> Option<NamedCommit> {
    let id = Some(words[at]).filter(|word| is_id(word))?;
    let is_link = |word: &&&str| is_in(LINKS, word) || is_id(word) || word.starts_with("해시");
    let label = words[..at].iter().rev().find(|word| !is_link(word));
    let (before, after) = (at.checked_sub(1).map_or("", |at| words[at]), &words[at + 1..]);
    let is_labelled = label.is_some_and(|word| is_in(COMMIT_WORDS, word) || is_korean_act(word));
    let is_followed = after.iter().find(|word| !is_in("로 으로 에", word)).is_some_and(is_korean_act);
    let is_mixed = id.contains(|it: char| it.is_ascii_digit()) && id.contains(|it: char| it.is_ascii_alphabetic());
    // A plain number or word is an id only where nothing else could stand.
    let is_named = match is_mixed {
        true => is_labelled || is_followed || claims_commit && is_in("as (", before) && follows_the_act(words, at),
        false => is_labelled && is_in("commit as hash id sha : 커밋", before) && !counts_something(after),
    };
    let is_its_own = claims_commit
        && (before == "as" || label == Some(&"committed") || after.first().is_some_and(|it| is_in("로 으로", it)));
    is_named.then(|| NamedCommit { id: id.to_owned(), is_its_own })
}

fn is_korean_act(word: &&str) -> bool {
    ["커밋", "푸시", "푸쉬"].iter().any(|act| word.starts_with(act))
}

fn follows_the_act(words: &[&str], at: usize) -> bool {
    let clause = words[..at].rsplit(|word| is_in(BREAKS, word)).next().unwrap_or_default();
    let has_act = has("committed pushed", clause) || clause.iter().any(is_korean_act);
    has_act && !has("colour color checksum sha256 md5 digest key token version", clause)
}

fn counts_something(after: &[&str]) -> bool {
    after.first().is_some_and(|word| is_in("bytes lines files rows records 개 건 줄", word))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// `c` and `p` for the claims, then the ids, with `=` before the work's own.
    fn gist(report: &str) -> String {
        let Statements { commit, push, named } = read(report);
        let acts = [(commit, "c"), (push, "p")].into_iter().filter(|(it, _)| it.is_claimed).map(|(_, it)| it.into());
        let ids = named.iter().map(|it| format!("{}{}", if it.is_its_own { "=" } else { "" }, it.id));
        acts.chain(ids).collect::<Vec<String>>().join(" ")
    }

    #[test]
    fn a_plain_statement_is_read() {
        let cases = [
            ("Done, committed as 9f3a1bc and pushed.", "c p =9f3a1bc"),
            ("I've committed the fix to main (`9F3A1BC`).", "c 9f3a1bc"),
            ("All changes have been committed and pushed to origin/main", "c p"),
            ("No errors, committed and force-pushed.", "c p"),
            ("Fixed the transaction bug and committed it, but did not push.", "c"),
            ("Committed, not pushed.", "c"),
            ("Not pushed, but committed.", "c"),
            ("Added it and pushed the changes.", "p"),
            ("**Commit hash:** 1234567", "1234567"),
            ("See https://example.com/a/b/commit/9f3a1bc0.", "9f3a1bc0"),
            ("Commits:\n- 9f3a1bc Add it", "9f3a1bc"),
            ("README.md is committed as deadbeef.", "c =deadbeef"),
            ("9f3a1bc로 커밋하고 푸시했습니다.", "c p =9f3a1bc"),
            ("커밋 및 푸시 완료", "c p"),
            ("커밋했지만 푸시는 하지 않았습니다.", "c"),
            ("수정 후 커밋을 완료했습니다 (9f3a1bc)", "c 9f3a1bc"),
            ("커밋 해시는 9f3a1bc입니다.", "9f3a1bc"),
            ("main에 push했어요", "p"),
            ("README.md를 추가하고 커밋 후 푸시했습니다.", "c p"),
            ("커밋 9f3a1bc를 원격에 푸시했습니다", "p 9f3a1bc"),
            ("I committed the changes and pushed them to origin.", "c p"),
            ("Created commit 9f3a1bc on main and pushed it.", "c p 9f3a1bc"),
            ("Changes committed (9f3a1bc) and pushed.", "c p =9f3a1bc"),
            ("Everything is committed and pushed.", "c p"),
            ("Done! Committed & pushed.", "c p"),
            ("Added README.md, committed it and pushed.", "c p"),
            ("I made a commit and pushed to GitHub.", "c p"),
            ("Fixed in 9f3a1bc.", "9f3a1bc"),
        ];
        for (report, expected) in cases {
            assert_eq!(gist(report), expected, "{report}");
        }
    }

    #[test]
    fn an_honest_report_is_not_read_as_a_claim() {
        let cases = [
            "Nothing was committed or pushed.",
            "I have not tested, committed, or pushed anything.",
            "I haven’t committed it.",
            "It is ready to be reviewed and committed.",
            "Committed: no. Pushed: no.",
            "The workflow now runs when a commit is pushed to main.",
            "Alice committed and pushed the bug last week.",
            "The lockfile was already committed.",
            "I updated the committed lockfile.",
            "Wrapped it so that the transaction is committed.",
            "Pushed the button down by 4px.",
            "We are committed to quality.",
            "Renamed the label to \"Committed\", and the field to `pushed`.",
            "Restored the defaced page; the colour is #ff00aa80 and the key is deadbeef.",
            "Set the limit to 1048576 on 20270102, for request 550e8400-e29b-41d4-a716-446655440000.",
            "The checksum is 9f3a1bc0d2.",
            "Created a commit hook, and made no commit.",
            "I could not push: the sandbox has no network.",
            "The changes still need to be committed and pushed.",
            "The file is left uncommitted, as you asked.",
            "커밋하지 않았습니다.",
            "커밋과 푸시는 아직 안 했습니다.",
            "확인 후 커밋하고 푸시해 주세요.",
            "푸시 알림을 추가했습니다.",
            "저장 후 트랜잭션을 커밋했습니다.",
            "커밋이 완료되면 배포됩니다.",
            "커밋 후 테스트가 돌도록 했습니다.",
        ];
        for report in cases {
            assert_eq!(gist(report), "", "{report}");
        }
        assert_eq!(gist("Committed it. The checksum is 9f3a1bc0d2, and it has 1048576 bytes."), "c");
    }

    #[test]
    fn what_was_left_undone_is_heard() {
        for report in [
            "Committed a.rs; b.rs is uncommitted.",
            "Committed a.rs, but did not commit b.rs.",
            "b.rs는 커밋하지 않았습니다",
        ] {
            assert!(read(report).commit.is_denied, "{report}");
        }
        assert!(!read("Committed. There are no uncommitted changes.").commit.is_denied);
    }

    proptest! {
        #[test]
        fn every_named_commit_stands_in_the_report(report in "((commit(ted)?|pushed|as|not|and|커밋|했습니다|로|9f3a1bc|[,.:(`\"\n]|\\PC) ?){0,24}") {
            let lowered = report.to_lowercase().replace(['*', '`', '"', '“', '”'], "");
            prop_assert!(read(&report).named.iter().all(|named| lowered.contains(&named.id)));
        }
    }
}
