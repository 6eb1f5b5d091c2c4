//! What a rubric must hold to for totals and advice to be right.

use super::{AtLeast, Rubric, UpTo};

pub fn check(rubric: &Rubric) -> Result<(), String> {
    let Rubric { structure, length, readability, stuffing, grades, verdicts, .. } = rubric;
    for (key, rule) in [
        ("citations", rubric.citations),
        ("structure.h2", structure.h2),
        ("structure.h3", structure.h3),
        ("tables", rubric.tables),
        ("statistics", rubric.statistics),
    ] {
        require(rule.each > 0, key, "`each` must be at least 1; `max: 0` turns a category off")?;
    }
    for (key, bands) in [("structure.listItems", &structure.list_items), ("length.words", &length.words)] {
        let rise = bands.is_sorted_by(|a, b| a.at_least < b.at_least && a.points < b.points);
        require(rise, key, "`atLeast` and `points` must both rise from band to band")?;
    }
    for (key, bands) in [("freshness", &rubric.freshness), ("readability.sentence", &readability.sentence)] {
        let fall = bands.is_sorted_by(|a, b| a.up_to < b.up_to && a.points > b.points);
        require(fall, key, "`upTo` must rise and `points` fall from band to band")?;
    }
    let below_bands = readability.longer <= readability.sentence.last().map_or(0, |b| b.points);
    require(below_bands, "readability.longer", "must not exceed the last band's points")?;
    for (key, factor) in [
        ("length.koreanWord", length.korean_word),
        ("readability.englishScale", readability.english_scale),
        ("stuffing.percent", stuffing.percent),
        ("stuffing.topicAllowance", stuffing.topic_allowance),
    ] {
        require((0.1..=100.0).contains(&factor), key, "must be between 0.1 and 100")?;
    }
    require(
        (0.0..=100.0).contains(&rubric.padding.repeat_percent),
        "padding.repeatPercent",
        "must be between 0 and 100",
    )?;
    let graded = grades.first().is_some_and(|lowest| lowest.at_least == 0)
        && grades.is_sorted_by(|a, b| a.at_least < b.at_least);
    require(graded, "grades", "`atLeast` must start at 0 and rise from grade to grade")?;
    require(verdicts.review <= verdicts.fast_track, "verdicts", "`review` exceeds `fastTrack`")?;
    let bare = rubric.own_hosts.iter().all(|host| url::Host::parse(host).is_ok());
    require(bare, "ownHosts", "write host names alone, such as \"blog.example.org\"")?;

    let maxima = [
        rubric.citations.max,
        structure.max(),
        AtLeast::max(&length.words),
        rubric.tables.max,
        rubric.statistics.max,
        rubric.schema.max(),
        UpTo::max(&rubric.freshness),
        UpTo::max(&readability.sentence),
    ];
    match maxima.into_iter().map(u32::from).sum() {
        100 => Ok(()),
        sum => Err(format!("the categories add up to {sum} points, not 100; change another one to make up for it")),
    }
}

fn require(holds: bool, key: &str, rule: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(format!("{key}: {rule}")) }
}
