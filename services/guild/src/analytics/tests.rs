//! The exports here are written after the tools' formats. None came from a live account.

use guildhall_proto::stamp;
use guildhall_proto::workflow::{Impact, Manuscript, Publication};
use proptest::prelude::*;

use super::*;

/// The article `bees`, published on 5 January 2027.
fn article() -> Submission {
    let publish_time = Some(stamp("2027-01-05T00:00:00Z".parse().unwrap()));
    Submission {
        id: "SUB-001".into(),
        manuscript: Some(Manuscript { slug: "bees".into(), ..Default::default() }),
        publication: Some(Publication { publish_time, ..Default::default() }),
        impact: Some(Impact::default()),
        ..Default::default()
    }
}

fn import(csv: &str) -> Result<Import, ImportError> {
    read(csv, &[article()], &["perplexity.ai".into(), "gemini.google.com".into()], &TimeZone::UTC)
}

/// The views that are counted, as `day=count`.
#[track_caller]
fn views(csv: &str) -> String {
    let figures = import(csv).unwrap().figures.remove("SUB-001").unwrap_or_default();
    let days: BTreeMap<_, _> = figures.views.into_iter().collect();
    days.iter().map(|(day, count)| format!("{day}={count}")).collect::<Vec<_>>().join(" ")
}

/// All that the person is told.
fn said(csv: &str) -> String {
    match import(csv) {
        Ok(import) => import.notes.iter().map(|note| note.describe(Language::En)).collect(),
        Err(error) => error.describe(Language::En),
    }
}

#[test]
fn only_an_articles_first_30_days_count_and_only_ai_engines_refer() {
    let found = import(
        "\u{feff}# export\r\nDate,Page,Referrer,Views\r\n20270105,/blog/bees/?a=1,https://www.perplexity.ai/x,\"1,000\"\r\n\
         2027-01-05,/bees,notperplexity.ai,5\r\n2027-01-05,/bees,Google Gemini,20\r\n2027-01-05,/bees,google / organic,300\r\n\
         2027-02-04,/bees,perplexity.ai,7\r\n2027-01-06,/wasps,,9\r\nTotal,,,many\r\n",
    )
    .unwrap();
    let day = |count| [("2027-01-05".to_owned(), count)].into();
    assert_eq!(found.figures["SUB-001"], Figures { views: day(1325), ai_referrals: day(1020), shares: [].into() });
    assert_eq!(found.left_out, 3);
}

#[test]
fn without_referrers_the_ai_referrals_are_unknown_and_not_zero() {
    assert!(import("page,views\nbees,3").unwrap().figures["SUB-001"].ai_referrals.is_empty());
}

#[test]
fn each_tools_export_is_read_in_english_and_korean() {
    let (by_day, whole) = ("2027-01-06=1200", "all=1200");
    for (csv, expected) in [
        (
            "# ----\n# Start date: 20270101\n# End date: 20270131\nPage path and screen class,Views,Active users\n/bees/,1200,9",
            whole,
        ),
        ("# 시작일: 20270106\n# 종료일: 20270106\n페이지 경로 및 화면 클래스,조회수,활성 사용자\n/bees,1200,9", by_day),
        (
            "# Free form 1\n# 20270101-20270630\n\nPage path + query string,Date,Views\n,,1205,Grand total\n/bees,20270106,1200\n/bees,20270601,5",
            by_day,
        ),
        ("name,visitors,pageviews,bounce_rate\n/bees,9,1200,50", whole),
        ("date,hostname,page,visits,visitors,pageviews\n2027-01-06,a.org,/bees,9,8,1200", by_day),
        ("Label\tUnique Pageviews\tPageviews\tMetadata: url\nblog - Bees\t9\t1200\thttps://a.org/bees.html", whole),
        ("Top pages,Clicks,Impressions,CTR,Position\nhttps://a.org/bees/,1200,9000,13.3%,4.2", whole),
        ("인기 페이지,클릭수,노출,CTR,게재 순위\nhttps://a.org/bees/,1200,9000,13.3%,4.2", whole),
        ("방문 통계;;\n;;\n날짜;페이지;조회수(회)\n2027. 1. 6.;/bees;1.200\n합계;;1.200", by_day),
    ] {
        assert_eq!(views(csv), expected, "{csv}");
    }
}

#[test]
fn a_day_and_a_count_are_read_however_they_are_formatted() {
    let days = "2027/1/16|2027년 1월 16일 (토)|16.01.2027|1/16/27|16-Jan-27|Saturday, January 16, 2027|46403|2027011614\
        |2027-01-16 오후 2:30:00|2027-01-16T00:00:00+09:00|2027-01-17T08:00:00+09:00";
    for day in days.split('|') {
        assert_eq!(views(&format!("date\tpage\tviews\n{day}\tbees\t1")), "2027-01-16=1", "{day}");
    }
    for count in ["1200.0", "1,200.00", "1.200,00", "1 200", "1\u{a0}200", "1'200", "1.2E+03", "1,200회"] {
        assert_eq!(views(&format!("page\tviews\nbees\t{count}")), "all=1200", "{count}");
    }
}

#[test]
fn the_rest_of_a_column_settles_an_unclear_cell_or_it_is_named_by_its_line() {
    assert_eq!(views("date,page,views\n06/01/2027,bees,1\n13/01/2027,wasps,1"), "2027-01-06=1");
    assert_eq!(views("date,page,views\n06/01/2027,bees,1\n01/13/2027,wasps,1"), "");
    assert_eq!(views("page;views\nbees;5.000\nwasps;1.250"), "all=5000");
    for (csv, start) in [
        ("date,page,views\n06/01/2027,bees,1", "Line 2: `06/01/2027` could be more than one day"),
        ("date,page,views\n,bees,1", "Line 2: `` is not a date"),
        ("page,views\nbees,3\nbees,\"1,5\"", "Line 3: `1,5` is not"),
        ("page;views\nbees;5.000", "Line 2: `5.000` is not"),
        ("page,views\nbees,-3", "Line 2: `-3` is not"),
    ] {
        assert!(said(csv).starts_with(start), "{}", said(csv));
    }
}

#[test]
fn no_row_is_counted_in_another_period() {
    for csv in [
        "Event date,Page path,Views\n2027-06-01,/bees,150",
        "# Start date: 20270601\n# End date: 20270630\nPage,Views\n/bees,150",
        "2027년 6월 방문 통계\n페이지,조회수\n/bees,150",
        "\"Period: Jun 1, 2027 - Jun 30, 2027\"\nPage,Views\n/bees,150",
        "Month,Page,Views\n202706,/bees,150",
    ] {
        assert_eq!(views(csv), "", "{csv}");
    }
    assert_eq!(views("Date,Page,Views\n2027-01,/bees,4\n2027-02,/bees,150"), "all=4");
    for (csv, words) in [
        ("Date,Page,Views\n2027-02,/bees,150", "Rows for SUB-001 were left out"),
        ("Date,Page,Views\n\"2027-01-11,2027-01-17\",/bees,1", "cover 2027-01-11 to 2027-01-17"),
        ("Datum,Page,Views\n2027-06-01,/bees,150", "`Datum` seems to hold dates"),
        ("Week,Page,Views\n23,/bees,150", "`Week` seems to hold dates"),
        ("Page,Views\n/bees,1\n\n# Start date: 20270601\nPage,Views\n/bees,150", "Line 5 begins a second table"),
        ("2027 top 10\nPage,Views\n/bees,150", "names no days"),
        ("# 20270601-20270630\nPage,Views\n/bees,150", "covers 2027-06-01 to 2027-06-30"),
        ("Exported 2027-06-01\nPage,Views\n/bees,150", "names no days"),
    ] {
        assert!(said(csv).contains(words), "{}", said(csv));
    }
}

#[test]
fn what_is_not_read_is_named() {
    assert!(said("page,Came from,views,Views\nbees,x,1,2").contains("not read: `Came from`, `Views`."));
    assert!(said("Seite,views\nbees,1").contains("The columns are `Seite`, `views`."));
    assert!(said("Top pages,Clicks\nbees,1").contains("`Clicks` was counted in their place"));
    assert!(said("page,views\nbees,1\nbees,n/a").contains("not known, and add nothing: 3."));
    let twins = read("page,views\n/bees,1", &[article(), article()], &[], &TimeZone::UTC).unwrap();
    assert_eq!(twins.notes.last(), Some(&Note::SharedSlug(vec!["/bees".into()])));
}

proptest! {
    #[test]
    fn every_row_is_counted_once_or_left_out(
        rows in prop::collection::vec(("(https://site)?/(bees|wasps)(/|\\.html|\\?a=1)?", 0..5000_u64), 1..8),
        newline in "\r?\n",
        separator in "[,;\t]",
    ) {
        let lines = rows.iter().map(|(page, views)| format!("{newline}{page}{separator} {views}"));
        let found = import(&lines.fold(format!("Page{separator}Views"), |csv, line| csv + &line)).unwrap();
        let (ours, others): (Vec<_>, Vec<_>) = rows.iter().partition(|(page, _)| page.contains("bees"));
        let counted: u64 = found.figures.values().flat_map(|figures| figures.views.values()).sum();
        prop_assert_eq!((counted, found.left_out as usize), (ours.iter().map(|row| row.1).sum(), others.len()));
    }
}

#[test]
fn fuzz_analytics() {
    let csv = "# 20270101-20270131\r\nPage,Date,Referrer,Views,Shares\nhttps://site/bees.html?a=1,2027-01-06 14:30,chatgpt.com,\"1,200\",3\n/bees,6 Jan 27,,4.0,\n";
    let sheet = "sep=;\n2027년 1월;;\n페이지;조회수;\n;5;합계\n/bees;1.200;\n";
    guildhall_fuzz::fuzz(&[csv, sheet], |text| {
        assert!(!import(text).is_ok_and(|it| it.left_out as usize > text.len()))
    });
}
