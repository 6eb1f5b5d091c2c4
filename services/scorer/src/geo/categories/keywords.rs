//! Which words carry content, and which spellings are one word.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::LazyLock;

use crate::geo::date::month_number;
use crate::geo::text::is_hangul;

/// Particles, the plural and the copula. Where one ends with another, the longer comes first.
const PARTICLES: [&str; 32] = [
    "입니다",
    "에게",
    "에서",
    "으로",
    "까지",
    "부터",
    "보다",
    "처럼",
    "마다",
    "한테",
    "조차",
    "라는",
    "라고",
    "로서",
    "로써",
    "이다",
    "은",
    "는",
    "이",
    "가",
    "을",
    "를",
    "의",
    "에",
    "와",
    "과",
    "도",
    "만",
    "로",
    "들",
    "란",
    "랑",
];

const STOP_WORDS: &str = "about after again all also am an and any are as at be because been \
    before being between both but by can could did do does doing don down each few for from had \
    has have having he her here him his how if in into is isn it its just ll may me might more \
    most much must my no nor not now of off on once one only or other our out over own re same she \
    should so some such than that the their them then there these they this those through to too \
    two under until up us ve very was we were what when where which while who why will with would \
    yes you your \
    것 수 등 이 그 저 때 중 더 및 또 안 못 잘 한 할 두 세 각 나 내 너 우리 저희 여러분 이것 그것 여기 이런 그런 어떤 모든 \
    있 없 하 되 않 같 있다 없다 한다 했다 된다 됐다 않다 않는다 같다 아니다 아니라 이다 입니다 있습니다 없습니다 합니다 \
    했습니다 됩니다 않습니다 있었다 있고 하고 하면 해야 그리고 그러나 하지만 그래서 그런데 따라서 또한 또는 즉 위해 위한 \
    대한 대해 통해 때문 경우 가장 다른 바로";

static STOP_STEMS: LazyLock<HashSet<Cow<'static, str>>> = LazyLock::new(|| STOP_WORDS.split(' ').map(stem).collect());

/// The word in lower case and without Korean particles.
///
/// Particles come off until none is left, so a noun that merely ends like one, such as 고양이, has
/// the same stem alone as with a particle after it.
pub fn stem(mut word: &str) -> Cow<'_, str> {
    while word.ends_with(is_hangul) {
        // One byte rules out nearly every particle, far faster than a comparison of strings.
        let mut likely = PARTICLES.iter().filter(|particle| particle.as_bytes().last() == word.as_bytes().last());
        let shorter = likely.find_map(|particle| word.strip_suffix(particle));
        match shorter {
            Some(rest) if !rest.is_empty() => word = rest,
            _ => break,
        }
    }
    if word.contains(|c: char| !is_hangul(c) && c.is_uppercase()) {
        Cow::Owned(word.to_lowercase())
    } else {
        Cow::Borrowed(word)
    }
}

pub fn is_stop_word(stem: &str) -> bool {
    stem.len() == 1 || STOP_STEMS.contains(stem)
}

/// Numbers, dates and the small words of grammar are repeated by any honest text.
pub fn is_content(stem: &str) -> bool {
    !stem.starts_with(char::is_numeric) && !is_stop_word(stem) && month_number(stem).is_none()
}
