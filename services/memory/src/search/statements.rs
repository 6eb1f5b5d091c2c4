//! What a sentence is about, whom it is about, and whether it says that something has changed.
//!
//! Small models don't know that "I moved to Busan" answers "where do I live?", since the two share no word and no
//! form. So the facts of a life that most often change are listed here, by the words that state, change or ask for them.

use std::sync::LazyLock;

use regex::{Regex, RegexSet};
use unicode_segmentation::UnicodeSegmentation;

use crate::text::pattern;

/// A pattern for each topic. At most 32.
const TOPICS: [&str; 18] = [
    // Home. A meeting or a server that has moved is told apart by its subject.
    "<(li(ve|ves|ved|ving)|resid(e|es|ing)|relocated|moved (house|in|into|out|back|to|from)|based in|settled in\
     |(home|new|my) address|home (is|town)|my (home|apartment|flat|house))>\
     |이사(했|함|를|해|한| 갔|갔| 왔|왔| 완료)|거주|[에디데] ?(살|산다|사[는셔시신세]|삽니)|사는 (곳|데|동네|집)|집 ?주소|전입",
    "<(jobs?|work(s|ed|ing)? (at|for|as)|(i|he|she|they) (\\w+ to )?works?|employer|employed|career|resigned|hired|promoted\
     |profession|occupation|for a living|company)>|직장|직업|회사|이직|퇴사|입사|근무|재직|일하|일한|일해|승진",
    "<(cars?|dr(ive|ives|iving|ove)|vehicle|sedan|suv)>|자동차|차량|차종|승용차|자가용|(^| )차([를는가도로 ]|$)",
    "<(commut(e|es|ing)|(get|gets|go|goes|cycling|walking|driving|bus|train|subway) to (work|the office))>|출근|통근|출퇴근|회사에 [간가]",
    "<((phone|mobile|cell|new|my|contact) number)>|전화 ?번호|폰 ?번호|연락처|<01[0-9]-[0-9]{3,4}-[0-9]{4}>",
    "<(phone|smartphone|iphone|galaxy|pixel)>|휴대폰|핸드폰|스마트폰|휴대전화|아이폰|갤럭시",
    "<(laptop|computer|macbook|thinkpad|desktop)>|노트북|컴퓨터|맥북",
    "<e-?mail>|[a-z0-9]@[a-z0-9-]+[.][a-z]|이메일|메일 ?주소",
    "<(wi-?fi|router)>|와이파이|공유기",
    "<(door (code|lock|pin)|keypad|entry code)>|현관|도어 ?[락록]",
    "<(diet|vegan|vegetarian|pescatarian|meat|gluten)>|채식|비건|식단",
    "<(drinks?|drinking|coffee|tea|latte|caffeine|espresso)>|커피|음료|마[시셔신]|카페인",
    "<(exercise|work ?outs?|gym|yoga|pilates|swimming|jogging)>|운동|헬스|요가|필라테스|수영|러닝",
    "<(doctor|dentist|dental|physician|clinic|gp)>|주치의|치과|병원|의원",
    "<(manager|boss|supervisor|team lead|reports? to)>|팀장|상사|매니저|부장님",
    "<(dating|girlfriend|boyfriend|partner|married|engaged|divorced|broke up|single)>|여자 ?친구|남자 ?친구|여친|남친|사귀|헤어[졌짐진]|이혼",
    "<(bank|banks|banking)>|은행|통장|계좌",
    "<(carrier|mobile plan|phone plan)>|통신사|알뜰폰|번호 ?이동|요금제",
];
const WORK: u32 = 1 << 1;
const COMMUTE: u32 = 1 << 3;
const CHANGE: &str = "<(moved|relocated|switch(ed|ing)|changed|swapped|traded|replac(e|ed|es|ing)|updated|upgraded\
    |migrat(ed|ing)|transferred|renamed|rescheduled|postponed|pushed|slipped|delayed|extended|raised|lowered|increased\
    |decreased|reduced|bumped|went (up|down)|quit|resigned|left (the|my|his|her) (job|company|team)|stopped|gave up|given up\
    |dropped|cancell?ed|sold|broke up|divorced|got (married|engaged)|started|joined|hired|promoted|took (up|over)|became\
    |signed up|reorg|starting (with|from|on|next|this)|put(ting)? .{1,20} (up|down) to|new|now|no longer|any ?more|instead|these days|nowadays|since today|as of|actually|correction)>\
    |이사[했함를해한갔왔 ]|옮[겼김겨긴]|바[꿨꿈꿔꾼뀌뀜뀐뀔]|변경|교체|갈아[탔탐타]|이직|퇴사|입사|그만[두뒀둠둔]|끊[었음고]|해지|취소|연기[됐되했함]\
    |미[뤘뤄룸]|당[겼겨김]|올[렸랐림]|내[렸림]|인상[됐되했]|인하|늘[렸었림]|줄[였었임]|팔[고았]|새로|(^| )새 |이제|요즘|지금은|앞으로|부터는\
    |더 ?이상|대신|시작[했함]|이전[을했함]|전학|헤어[졌짐]|정정|이동|승진|발령|접[고었]|관[두뒀]|오늘부[로터]|전환|교환";
const RELATIVES: &str = "<(sister|brother|mother|mom|mum|father|dad|parents|son|daughter|wife|husband|friend|colleague\
    |coworker|neighbou?r|cousin|aunt|uncle|grand(ma|pa|mother|father))>\
    |(?:^| )(?:여|남|막내 ?)?(동생|형|누나|언니|오빠|엄마|아빠|어머니|아버지|부모님|아들|딸|아내|남편|친구|동료|할머니|할아버지)(?:[이가은는도네 ]|께서|$)";
/// The first word, or the first few, of a sentence that goes on with a verb.
const SUBJECT: &str = "^(?:(?:my|our|the) )?(?<subject>[a-z][a-z' -]{0,30}?) (?:(?:just|has|have|finally|recently|now) )*\
    (?:is|are|was|were|got|lives|works|goes|quit|left|sold|took|[a-z]{3,}ed)>|^(?<korean>[가-힣]{1,8}?)(?:이가|이는|께서|[이가은는]) ";
/// Subjects that stand for whoever speaks.
const SELF: &str = "^(i|we|i've|we've|i'm|he|she|they|it|user|owner|person|just|finally|[a-z]+ed|나|내|저|제|우리|사용자|요즘|지금|이제|오늘)( |$)";

static TOPIC_SET: LazyLock<Option<RegexSet>> = LazyLock::new(|| {
    RegexSet::new(TOPICS.iter().map(|topic| Some(pattern(topic)?.to_string())).collect::<Option<Vec<_>>>()?).ok()
});
static PATTERNS: LazyLock<[Option<Regex>; 4]> = LazyLock::new(|| [CHANGE, RELATIVES, SUBJECT, SELF].map(pattern));

/// A bit for each topic that a text touches.
pub fn topics(text: &str) -> u32 {
    let topics: u32 = TOPIC_SET.as_ref().map_or(0, |set| set.matches(text).into_iter().map(|topic| 1 << topic).sum());
    // The way to work is not the work.
    if topics & COMMUTE == 0 { topics } else { topics & !WORK }
}

/// The first sentence that says, and does not ask, that something has changed.
pub fn change(text: &str) -> Option<&str> {
    let change = PATTERNS[0].as_ref().filter(|change| change.is_match(text))?;
    text.unicode_sentences().find(|sentence| !asks(sentence) && change.is_match(sentence))
}

pub fn asks(text: &str) -> bool {
    text.trim_end().ends_with(['?', '？'])
}

pub fn last_question(text: &str) -> Option<&str> {
    text.unicode_sentences().last().filter(|sentence| asks(sentence))
}

pub fn only_asks(text: &str) -> bool {
    asks(text) && text.unicode_sentences().all(asks)
}

/// The first relative, friend or colleague that a text names as such.
pub fn relative(text: &str) -> Option<String> {
    let found = PATTERNS[1].as_ref()?.captures(text)?;
    Some(found.iter().skip(1).flatten().next()?.as_str().to_lowercase())
}

/// Whom or what a sentence is about, unless that is whoever says it.
pub fn subject(sentence: &str) -> Option<String> {
    let found = PATTERNS[2].as_ref()?.captures(sentence.trim())?;
    let subject = found.name("subject").or(found.name("korean"))?.as_str().to_lowercase();
    Some(subject).filter(|subject| !PATTERNS[3].as_ref().is_some_and(|own| own.is_match(subject)))
}

/// The relative, or the bare name, that a sentence is about.
pub fn other_person(sentence: &str) -> Option<String> {
    let subject = subject(sentence)?;
    // "Ana lives in Porto" is about somebody, and "Rent is due" is not.
    let lower = sentence.to_lowercase();
    let verb = lower.strip_prefix(&subject).and_then(|rest| rest.split_whitespace().next());
    let is_name = subject.is_ascii()
        && !subject.contains(' ')
        && verb.is_some_and(|it| !["is", "are", "was", "were"].contains(&it));
    relative(&subject).or(is_name.then_some(subject))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_is_told_from_a_question_and_its_subject_from_the_speaker() {
        assert_eq!(change("Hi. I moved to Busan. Any tips?"), Some("I moved to Busan. "));
        assert_eq!([change("Have you moved?"), change("이사할까 고민 중")], [None, None]);
        assert_eq!(topics("where do I live?") & topics("부산으로 이사했어"), 1);
        for (sentence, expected) in [
            ("I just moved", None),
            ("Moved to Busan", None),
            ("The weekly meeting was moved", Some("weekly meeting")),
            ("Ana has moved", Some("ana")),
            ("나는 이사했다", None),
            ("동생이 이사했다", Some("동생")),
        ] {
            assert_eq!(subject(sentence).as_deref(), expected, "{sentence}");
        }
        assert_eq!([relative("여동생이 왔다"), relative("형식이 바뀜")], [Some("동생".to_owned()), None]);
    }
}
