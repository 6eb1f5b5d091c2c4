//! What a word's spelling shows by itself.

use std::sync::LazyLock;

use foldhash::HashSet;

use crate::geo::categories::is_stop_word;
use crate::geo::text::is_hangul;

/// For each letter from a to z, those that follow it in English words.
#[rustfmt::skip]
const FOLLOWERS: [&str; 26] = [
    "bcdfghijklmnprstuvwxyz", "abeijlmorstuy", "acehikloqrstuy", "adegijlmnorsuvwy", "abcdefghijklmnopqrstuvwxy",
    "aefilorstuy", "aeghilmnorsuy", "aeilmnorstuy", "abcdefgjklmnopqrstuvxz", "aeiou", "aeilnorstuy",
    "abcdefgiklmopstuvy", "abeilmnopsuy", "abcdefghijklmnopqrstuvyz", "abcdefghijklmnoprstuvwxyz", "aehiloprstuy", "u",
    "abcdefghiklmnoprstuvwy", "acefhiklmnopqstuwy", "abcefhilmnoprstuwyz", "abcdefgiklmnoprstz", "aeio", "adehilnors",
    "acehipt", "abceilmnoprst", "aeiouz",
];
/// The small words that no stuffing check needs: more of English, and those of other languages that are often written
/// without accents.
const MORE_GRAMMAR: &str = "above across against along among around behind below beside beyond during every inside \
    like near never outside per since toward towards upon via within without \
    der die das und ist nicht mit von den sie ein eine auf werden het een van voor dat zijn niet \
    que los las del una por con para les des est une dans pour che della non sono com uma \
    yang dan untuk dengan dari ini itu tidak akan ang mga och att som til det";
/// The last syllables of Korean particles and verb endings.
const KOREAN_ENDINGS: &str = "다는을를에이의로은한서가할지고면어도게요만야해와과된며던될까죠음함";
/// The words of the typesetter's filler, which has the look of a language.
const FILLER: &str = "lorem ipsum amet consectetur adipiscing elit eiusmod incididunt aliqua veniam nostrud ullamco \
    aliquip consequat duis aute irure voluptate cillum fugiat pariatur excepteur occaecat cupidatat proident \
    pellentesque vestibulum malesuada maecenas phasellus suspendisse vivamus curabitur tincidunt ullamcorper";

static GRAMMAR: LazyLock<HashSet<&str>> = LazyLock::new(|| MORE_GRAMMAR.split(' ').collect());
static FILLER_WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| FILLER.split(' ').collect());

#[derive(Clone, Copy, Default)]
pub struct Traits {
    pub script: Script,
    pub is_unspellable: bool,
    /// A small word of grammar, or a Korean word with a particle or an ending.
    pub has_grammar: bool,
    pub is_stop_word: bool,
    pub is_filler: bool,
    pub role: Role,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Script {
    /// A number, an identifier, or an abbreviation in capitals.
    #[default]
    None,
    Ascii,
    Hangul,
    Other,
}

/// The words whose neighbours grammar fixes.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Free,
    Determiner,
    Preposition,
    Conjunction,
    Verb,
    /// Or another small word that no determiner can stand before.
    Pronoun,
}

impl Traits {
    pub fn of(text: &str, stem: &str) -> Self {
        let is_stop_word = is_stop_word(stem);
        let plain = Self { is_stop_word, ..Self::default() };
        if text.ends_with(is_hangul) {
            let has_grammar = is_stop_word && text.len() > 3 || text.ends_with(|c| KOREAN_ENDINGS.contains(c));
            return Self {
                script: Script::Hangul,
                is_unspellable: text.contains(is_odd_syllable),
                has_grammar,
                ..plain
            };
        }
        if !text.is_ascii() && !text.contains('’') {
            return Self {
                script: Script::Other,
                is_unspellable: text.contains(|c| ('ㄱ'..='ㅣ').contains(&c)),
                ..plain
            };
        }
        let is_abbreviation = text.len() <= 4 && text.len() > 1 && !text.contains(char::is_lowercase) && !is_stop_word;
        if is_abbreviation || !stem.bytes().all(|byte| byte.is_ascii_lowercase()) {
            return Self { has_grammar: text.contains(['\'', '’']), ..plain };
        }
        let follows = |pair: &[u8]| FOLLOWERS[usize::from(pair[0] - b'a')].as_bytes().contains(&pair[1]);
        let role = match stem {
            _ if !is_stop_word || text == "A" => Role::Free,
            "the" | "a" | "an" | "its" | "their" | "your" | "our" => Role::Determiner,
            "of" | "to" | "in" | "on" | "at" | "by" | "for" | "with" | "from" | "into" => Role::Preposition,
            "and" | "or" | "but" | "if" => Role::Conjunction,
            "is" | "are" | "was" | "were" | "has" | "can" | "would" | "should" => Role::Verb,
            "we" | "you" | "it" | "they" | "he" | "she" | "this" | "that" | "which" | "when" | "as" | "so" | "than" => {
                Role::Pronoun
            }
            _ => Role::Free,
        };
        Self {
            script: Script::Ascii,
            is_unspellable: !stem.as_bytes().windows(2).all(follows),
            has_grammar: is_stop_word && (stem.len() > 1 || matches!(stem, "a" | "i")) || GRAMMAR.contains(stem),
            is_filler: FILLER_WORDS.contains(stem),
            role,
            ..plain
        }
    }
}

/// A syllable's vowel and final consonant, numbered as Unicode orders them. 0 is no final.
pub fn jamo(syllable: char) -> (u32, u32) {
    let index = u32::from(syllable) - u32::from('가');
    (index / 28 % 21, index % 28)
}

/// Half of all syllables have both a compound vowel and an unusual final. Korean uses a handful of them.
fn is_odd_syllable(c: char) -> bool {
    is_hangul(c) && {
        let (vowel, last) = jamo(c);
        !matches!(vowel, 0 | 4 | 6 | 8 | 13 | 18 | 20) && !matches!(last, 0 | 1 | 4 | 8 | 16 | 17 | 19 | 20 | 21)
    }
}
