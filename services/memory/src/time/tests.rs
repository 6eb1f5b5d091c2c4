use jiff::civil::date;

use super::*;

/// It is Wednesday.
const TODAY: Date = date(2027, 1, 6);

fn days(text: &str) -> String {
    find(text, TODAY, Lean::Back).map_or(String::new(), |phrase| phrase.period.to_string())
}

#[test]
fn phrases_of_both_languages_name_the_same_days() {
    for (phrases, expected) in [
        ("What did I do YESTERDAY?|last night|어제 뭐 했지|어젯밤에", "on 2027-01-05"),
        ("the day before yesterday|two days ago|그저께|이틀 전에|2일전|on Monday", "on 2027-01-04"),
        ("this morning|오늘은", "on 2027-01-06"),
        ("last week|지난주에|저번 주", "from 2026-12-28 to 2027-01-03"),
        ("last weekend|over the weekend|지난 주말에|지난주 주말", "from 2027-01-02 to 2027-01-03"),
        ("last Friday|on Friday|지난 금요일|Friday of last week|지난주 금요일에", "on 2027-01-01"),
        ("Monday last week|지난주 월요일", "on 2026-12-28"),
        ("지지난 금요일", "on 2026-12-25"),
        ("the last week of October", "from 2026-10-01 to 2026-10-31"),
        ("last Wednesday|지난 수요일", "on 2026-12-30"),
        ("what do I have on Friday|this Friday|금요일 예정|이번 주 금요일", "on 2027-01-08"),
        ("last month|in December|지난달|12월에", "from 2026-12-01 to 2026-12-31"),
        (
            "last March|in March|March 2026|in March last year|작년 3월|지난 3월|26년 3월|2026-03",
            "from 2026-03-01 to 2026-03-31",
        ),
        ("last January|지난 1월", "from 2026-01-01 to 2026-01-31"),
        (
            "on Dec 25th|25 December, 2026|in December 25|12월 25일|지난달 25일|2026. 12. 25.|2026-12-25T09:00",
            "on 2026-12-25",
        ),
        ("last year|in 2026|작년에|2026년", "from 2026-01-01 to 2026-12-31"),
        ("last summer|작년 여름|지난여름", "from 2026-06-01 to 2026-08-31"),
        ("two weeks ago|2주 전", "from 2026-12-20 to 2026-12-26"),
        ("in the last 7 days|the past week|최근 일주일", "from 2026-12-30 to 2027-01-06"),
        (
            "from March to May 2023|between March 1 and May 31, 2023|2023년 3월부터 2023년 5월까지",
            "from 2023-03-01 to 2023-05-31",
        ),
        ("since November|since Nov 1|11월 이후", "from 2026-11-01 to 2027-01-06"),
        ("before 2026-05-02|2026년 5월 2일까지", "up to 2026-05-02"),
        (
            "May I march on?|on Mondays|010-2026-1234|the last day|February 30|13월|일요 신문|지난 주문|저번 주소|상담 주제|이번 주의사항|3일 전시회",
            "",
        ),
    ] {
        phrases.split('|').for_each(|phrase| assert_eq!(days(phrase), expected, "{phrase}"));
    }
}

#[test]
fn a_range_takes_the_start_of_one_phrase_and_the_end_of_the_other() {
    let range = |from, to| between(from, to, TODAY).map(|period| period.unwrap().to_string());
    assert_eq!(range("2025", "March").unwrap(), "from 2025-01-01 to 2026-03-31");
    assert_eq!(range("지난주", "").unwrap(), "since 2026-12-28");
    assert!(range("soon", "").unwrap_err().to_string().contains("YYYY-MM-DD"));
    assert!(range("today", "yesterday").unwrap_err().to_string().contains("swap"));
}

#[test]
fn fuzz_phrases() {
    guildhall_fuzz::fuzz(
        &["since 999 years ago to 25 December, 2026", "작년 3월 5일부터 지난주 금요일까지"],
        |text| {
            let found = find(text, TODAY, Lean::Ahead);
            assert!(found.is_none_or(|it| it.period.first <= it.period.last && text.get(it.bytes).is_some()));
        },
    );
}
