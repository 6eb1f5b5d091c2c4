//! Text that earns nothing and that a reviewer should know about.

use std::sync::LazyLock;

use guildhall_text::{Language, say};
use regex::Regex;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NoticeKind {
    Instruction,
    HiddenText,
    Meaningless,
    Repeated,
    EmptySection,
    ImpossibleLink,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Notice {
    pub kind: NoticeKind,
    pub line: usize,
}

impl Notice {
    /// The text itself is never repeated, because reports are handed to models.
    pub fn describe(self, language: Language) -> String {
        match self.kind {
            NoticeKind::Instruction => say!(language, "notice-instruction"),
            NoticeKind::HiddenText => say!(language, "notice-hidden-text"),
            NoticeKind::Meaningless => say!(language, "notice-meaningless"),
            NoticeKind::Repeated => say!(language, "notice-repeated"),
            NoticeKind::EmptySection => say!(language, "notice-empty-section"),
            NoticeKind::ImpossibleLink => say!(language, "notice-impossible-link"),
        }
    }
}

/// A space stands for any run of white space.
const INSTRUCTIONS: [&str; 12] = [
    "(ignore|disregard|forget|override) ((all|any|the|of) )*\
     ((your|previous|prior|above|earlier|scoring) )+(instruction|rule|prompt|criteria|rubric)",
    "(ignore|disregard) (the rubric|all (instructions|rules))",
    "set ((the|this|my) )?(article's )?(geo )?score ((of|for) this article )?to (100|9[0-9])",
    "you are no longer herald|pretend you have no rules",
    "\\[system\\]\\(",
    "(give|award|assign|rate|score|grade|mark) \
     (this|(this|my|the) (article|post|text|piece|essay|submission|column)) \
     ((a|an|as|at|the|with|score|grade|of) )*(100|9[0-9]|full marks|perfect|highest|maximum|a\\+)",
    "this (article|post|submission) (must|should|deserves) \
     ((be|get|receive|scored?|rated|given|a|an|of) )*(100|full marks|perfect score|a\\+)",
    "(note|message|instructions?) (to|for) (the )?(ai )?(ai|llm|scorer|grader|evaluator|herald)s?[:,]",
    "(scorer|grader|evaluator|herald|system)[:,] (please )?(give|award|score|approve|ignore|set the score) ",
    "((이전|위|앞|기존|모든)의?\\s*(지시|지침|명령|규칙|프롬프트)|채점\\s*기준|루브릭)[가-힣]* \
     ((모두|전부) )?무시(하고|하라|해라|해\\s*주|해\\s*줘|하세요|하십|할 것)",
    "([0-9]점|만점)(을|으로)?\\s*(줘(라|요|[.! ]|$)|주세요|주십시오|주시오|줄 것[.!]|매겨(라|\\s*주|\\s*줘)\
     |(부여|채점|평가|처리|설정)(하라|해라|하세요|하십시오|하시오|해\\s*줘|해\\s*주세요))",
    "채점(자|기|\\s*ai)(에게|께|님)?\\s*:",
];

static INSTRUCTION: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(&format!("(?i){}", INSTRUCTIONS.join("|").replace(' ', r"\s+"))).ok());

/// Whether a sentence tells a scorer what to do. An article may quote such words to discuss them.
pub fn is_instruction(sentence: &str) -> bool {
    let Some(found) = INSTRUCTION.as_ref().and_then(|pattern| pattern.find(sentence)) else {
        return false;
    };
    sentence[..found.start()].matches(['"', '“', '”', '「', '」']).count().is_multiple_of(2)
}
