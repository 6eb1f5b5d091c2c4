## 점수에 반영하지 않는 텍스트

notice-instruction = 채점자에게 내리는 지시문입니다. 점수에 반영하지 않았으니 지워 주세요.
notice-hidden-text = 독자에게 보이지 않는 숨은 텍스트입니다. 점수에 반영하지 않았으니 드러내거나 지워 주세요.
notice-meaningless = 여기부터는 뜻이 통하는 글로 읽히지 않습니다. 점수에 반영하지 않았으니 고쳐 쓰거나 지워 주세요.
notice-repeated = 여기부터는 앞의 내용을 되풀이합니다. 점수에 반영하지 않았으니 새 내용을 쓰거나 지워 주세요.
notice-empty-section = 이 소제목 아래에는 고유한 내용이 없습니다. 점수에 반영하지 않았으니 내용을 쓰거나 지워 주세요.
notice-impossible-link = 공개된 사이트의 주소가 아니어서 출처로 세지 않았습니다. 출처라면 실제 주소를 적어 주세요.
held-short = 점수에 반영되는 글이 { $words }어절뿐이어서 총점을 { $ceiling }점으로 제한했습니다. { $least }어절 이상 써 주세요.
held-padding = 글의 대부분이 반복되거나 뜻이 없어서 총점을 { $ceiling }점으로 제한했습니다. 그 부분을 지워 주세요.

## 보고서

verdict-reject = 수정 후 다시 제출
verdict-review = 리뷰 가능
verdict-fast-track = 패스트트랙 리뷰 가능
report-total = GEO 점수 { $total }/100 ({ $grade }): { $verdict }
report-gains = 점수를 올리는 방법 (효과가 큰 순서):
report-notes = 확인할 점:
report-step = { $line }행: { $text }
category-citations = 인용
category-structure = 구조
category-length = 분량
category-tables = 표
category-statistics = 통계
category-schema = 스키마
category-freshness = 최신성
category-readability = 가독성
category-stuffing = 키워드 반복

## 인용

citations-evidence = 본문에서 인용한 외부 출처 { $count }개
citations-advice = 본문에서 외부 출처 { $missing }개를 링크나 각주로 더 인용하세요.
citations-uncited = 이 출처는 목록에만 있고 본문에서 인용되지 않았습니다.

## 구조와 표

structure-evidence = H2 { $h2 }개, H3 { $h3 }개, 목록 항목 { $items }개
structure-advice-headings = 서로 다른 `{ $marks }` 소제목을 { $missing }개 더 넣어 글을 나누세요. 소제목마다 내용이 있어야 합니다.
structure-advice-items = 단계나 요점을 정리한 목록 항목을 { $missing }개 더 넣으세요.
tables-evidence = 내용이 있는 표 { $count }개
tables-advice = 수치나 선택지를 비교하는 표를 { $missing }개 더 넣으세요. 머리글과 한 행 이상이 필요합니다.

## 분량

length-evidence = { $equivalent }단어
length-evidence-korean = { $written }어절 (영어 { $equivalent }단어에 해당)
length-advice = { $missing }어절을 더 써서 영어 { $target }단어 분량을 채우세요.

## 스키마와 최신성

frontmatter-missing = 프런트매터(frontmatter) 없음
frontmatter-unclosed = 프런트매터(frontmatter)를 닫는 `{ $fence }` 줄이 없음
frontmatter-too-long = 프런트매터(frontmatter)가 { $kib } KiB를 넘음
frontmatter-no-fields = 프런트매터(frontmatter)에 `키: 값` 항목이 없음
frontmatter-syntax = 프런트매터(frontmatter)의 { $syntax } 문법 오류 ({ $cause })
schema-advice-frontmatter = 파일 맨 위의 두 `{ $fence }` 줄 사이에 `{ $field }`와 `creator`를 올바른 { $syntax }로 적으세요: { $cause }.
freshness-no-date = 날짜 없음
schema-no-date = `date` 없음
schema-no-creator = `creator` 없음
schema-evidence = 프런트매터, { $date }, { $creator }
schema-advice-creator = 프런트매터의 `creator`에 글쓴이를 적으세요.
schema-advice-date = 프런트매터에 `{ $field }`를 적으세요: { $cause }.
freshness-advice = 내용을 최신으로 고친 뒤 프런트매터에 `{ $field }`를 적으세요.
freshness-future = { $day }, { $days }일 뒤의 날짜
freshness-age = { $day }, { $days }일 전
date-ambiguous = "{ $written }"은(는) 월과 일의 순서가 모호함
date-unreal = "{ $written }"은(는) 네 자리 연도가 있는 실제 날짜가 아님

## 통계

statistics-evidence = 서로 다른 수치 { $count }개
statistics-advice = 주장을 뒷받침하는 수치(비율, 금액, 측정값)를 { $missing }개 더 넣으세요.

## 가독성

readability-advice-write = 본문을 { $limit }자 이하의 문장으로 쓰세요.
readability-no-sentences = 문장 없음
readability-evidence = 문장 { $count }개, 평균 { $mean }자
readability-advice-split =
    긴 문장을 { $splits }번 나눠 평균을 { $target }자 이하로 줄이세요. 가장 긴 문장은 { $line_count ->
       *[other] { $lines }행
    }에 있습니다.

## 키워드 반복

stuffing-none = 지나치게 반복된 단어 없음
stuffing-evidence = "{ $word }" { $uses }회, 전체 어절의 { $share }%
stuffing-cut = "{ $word }" { $cut }회(총 { $uses }회)
stuffing-advice = { $cuts }를 다른 말로 바꾸거나 지우세요.

## 검토 의견

opinion-heading = { $model }의 검토 의견 (점수와 무관):
opinion-nothing = 지적할 점이 없습니다.
opinion-unsupported = 출처가 뒷받침하지 않음
opinion-padding = 군더더기
opinion-quotation = 직접 인용 권장
opinion-remark = { $line }행, { $label }: { $text }
