//! Which words carry content, and which spellings are one word.

use std::borrow::Cow;
use std::sync::LazyLock;

use foldhash::HashSet;

use crate::geo::date::month_number;
use crate::geo::text::is_hangul;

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
    while let Some(rest) = without_particle(word).filter(|rest| !rest.is_empty()) {
        word = rest;
    }
    if word.contains(|c: char| !is_hangul(c) && c.is_uppercase()) {
        Cow::Owned(word.to_lowercase())
    } else {
        Cow::Borrowed(word)
    }
}

/// The word without its last particle, plural or copula. The last syllable rules out nearly all of them.
fn without_particle(word: &str) -> Option<&str> {
    let last = word.chars().next_back()?;
    // Where one ends with another, the longer comes first.
    let particles: &[&str] = match last {
        '은' | '이' | '가' | '을' | '를' | '의' | '에' | '와' | '과' | '도' | '만' | '들' | '란' | '랑' =>
        {
            return word.strip_suffix(last);
        }
        '다' => &["입니다", "보다", "마다", "이다"],
        '게' => &["에게"],
        '서' => &["에서", "로서"],
        '로' => &["으로", "로"],
        '지' => &["까지"],
        '터' => &["부터"],
        '럼' => &["처럼"],
        '테' => &["한테"],
        '차' => &["조차"],
        '는' => &["라는", "는"],
        '고' => &["라고"],
        '써' => &["로써"],
        _ => return None,
    };
    particles.iter().find_map(|particle| word.strip_suffix(particle))
}

pub fn is_stop_word(stem: &str) -> bool {
    stem.len() == 1 || STOP_STEMS.contains(stem)
}

/// Numbers, dates and the small words of grammar are repeated by any honest text.
pub fn is_content(stem: &str) -> bool {
    !stem.starts_with(char::is_numeric) && !is_stop_word(stem) && month_number(stem).is_none()
}
