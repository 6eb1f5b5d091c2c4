//! Which column holds what, by the names that GA4, Plausible, Matomo, Search Console and people give them.

use guildhall_text::table::Table;

use super::dates;
use super::remarks::ImportError;

// Names are in lower case, with letters and digits only. Of two in one file, the earlier here is read.
const PAGE: &str = "page slug path url pagepath pagepathandscreenclass pagepathquerystring \
    pagepathquerystringandscreenclass pagepathscreenclass pagelocation pageurl fullpageurl metadataurl pathname \
    permalink toppages pages landingpage landingpagequerystring entrypage entrypageurl \
    페이지 페이지경로 페이지경로및화면클래스 페이지경로쿼리문자열 페이지경로쿼리문자열및화면클래스 페이지위치 페이지url \
    페이지주소 메타데이터url 인기페이지 상위페이지 방문페이지 방문페이지쿼리문자열 슬러그 경로 주소 \
    link 링크 label 라벨 레이블 name";
const DATE: &str = "date day eventdate reportdate viewdate visitdate datadate dayindex datehour \
    datetime timestamp 날짜 일자 일 일시 기준일 기준일자 조회일 방문일 이벤트날짜 날짜시간 \
    daterange period yearmonth month 기간 연월 년월 월";
const REFERRER: &str = "referrer source sessionsource sessionsourcemedium sourcemedium pagereferrer referer \
    referrerurl referrername referrerdomain fullreferrer referrersource trafficsource utmsource firstusersource \
    firstusersourcemedium 리퍼러 페이지리퍼러 소스 세션소스 세션소스매체 소스매체 첫사용자소스 첫사용자소스매체 \
    유입경로 유입소스 유입처 참조자";
const VIEWS: &str = "views pageviews screenpageviews totalviews totalpageviews viewcount nbhits hits pv \
    조회수 조회 페이지뷰 페이지뷰수 페이지조회수 총조회수";
/// Each of these comes with at least one view, so counting it in their place never pays too much.
const LEAST_VIEWS: &str = "uniquepageviews sessions visits nbvisits clicks urlclicks visitors uniquevisitors \
    totalusers activeusers users 고유페이지뷰 순페이지뷰 세션수 세션 방문수 클릭수 클릭 방문자 방문자수 총사용자 활성사용자 사용자";
const SHARES: &str = "shares sharecount totalshares socialshares 공유 공유수 공유횟수";
/// These divide time in ways that name no day.
const OTHER_PERIODS: &str = "week year quarter isoweek yearweek isoweekofisoyear nthday nthweek nthmonth \
    주 주차 연도 년 분기 n일 n번째날 n번째주 n번째달";

pub struct Columns {
    pub page: usize,
    pub date: Option<usize>,
    pub referrer: Option<usize>,
    pub views: Option<usize>,
    pub shares: Option<usize>,
    /// The name of the column that is counted in place of views.
    pub stand_in: Option<String>,
    pub unread: Vec<String>,
}

impl Columns {
    pub fn find(table: &Table) -> Result<Self, ImportError> {
        let names: Vec<String> = table.header.iter().map(|title| plain(title)).collect();
        let find = |known: &str| known.split(' ').find_map(|known| names.iter().position(|name| name == known));
        let title = |at: usize| match table.header[at].as_str() {
            "" => format!("#{}", at + 1),
            title => title.to_owned(),
        };
        let all = || (0..names.len()).map(title).collect();
        let page = find(PAGE).ok_or_else(|| ImportError::NoPage(all()))?;
        let (date, referrer, shares) = (find(DATE), find(REFERRER), find(SHARES));
        // Beside shares, such a column is more likely theirs, and must not replace the views that are kept.
        let stand_in = find(LEAST_VIEWS).filter(|_| find(VIEWS).is_none() && shares.is_none());
        let views = find(VIEWS).or(stand_in);
        views.or(shares).ok_or_else(|| ImportError::NoFigures(all()))?;
        // Google Analytics writes a comparison of two periods as two tables.
        if let Some(again) = table.rows.iter().find(|row| row.cells == table.header) {
            return Err(ImportError::SecondTable { line: again.line });
        }

        let read = [Some(page), date, referrer, views, shares];
        let unread = || (0..names.len()).filter(|at| !read.contains(&Some(*at)));
        let tells_time = |at: &usize| {
            OTHER_PERIODS.split(' ').any(|name| name == names[*at])
                || dates::fill(table.rows.iter().map(|row| row.cells[*at].as_str()))
        };
        // It could as well be the day of publication, and either guess would put views in the wrong period.
        if date.is_none()
            && let Some(at) = unread().find(tells_time)
        {
            return Err(ImportError::UnknownPeriod(title(at)));
        }
        let (stand_in, unread) = (stand_in.map(title), unread().map(title).collect());
        Ok(Self { page, date, referrer, views, shares, stand_in, unread })
    }
}

fn plain(title: &str) -> String {
    let letters = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    // A unit or a format may follow, as in "조회수(회)" and "Date (UTC)".
    letters(title.strip_suffix(')').and_then(|rest| rest.rsplit_once('(')).map_or(title, |(name, _)| name))
}
