## Text that earns nothing

notice-instruction = This is an instruction aimed at a scorer. It was ignored; remove it.
notice-hidden-text = This text is hidden from readers. It was not counted; show it or remove it.
notice-meaningless = From here the text does not read as language. It was not counted; rewrite it or remove it.
notice-repeated = From here the text repeats what came before. It was not counted; say something new or remove it.
notice-empty-section = This heading has nothing of its own under it. It was not counted; write the section or remove it.
notice-impossible-link = This link is to no public site, so it is not counted as a source. If it is meant as one, give the real address.
held-short = The total is held at { $ceiling }, because only { $words } words count. Write at least { $least }.
held-padding = The total is held at { $ceiling }, because most of the text is repeated or meaningless. Remove those passages.

## The report

verdict-reject = revise before review
verdict-review = ready for review
verdict-fast-track = ready for fast-track review
report-total = GEO score { $total }/100 ({ $grade }): { $verdict }
report-gains = To gain points, best first:
report-notes = Also note:
report-step = line { $line }: { $text }
category-citations = Citations
category-structure = Structure
category-length = Length
category-tables = Tables
category-statistics = Statistics
category-schema = Schema
category-freshness = Freshness
category-readability = Readability
category-stuffing = Stuffing

## Citations

citations-evidence =
    { $count } outside { $count ->
        [one] source
       *[other] sources
    } cited
citations-advice =
    Cite { $missing } more outside { $missing ->
        [one] source
       *[other] sources
    } in the text, by link or footnote.
citations-uncited = This one is listed, but the text never cites it.

## Structure and tables

structure-evidence =
    { $h2 } H2, { $h3 } H3, { $items } list { $items ->
        [one] item
       *[other] items
    }
structure-advice-headings =
    Divide the text with { $missing } more `{ $marks }` { $missing ->
        [one] heading
       *[other] headings
    }, each worded differently and with text under it.
structure-advice-items =
    Set out steps or key points as { $missing } more list { $missing ->
        [one] item
       *[other] items
    }.
tables-evidence =
    { $count } { $count ->
        [one] table
       *[other] tables
    } with data
tables-advice =
    Compare figures or options in { $missing } more { $missing ->
        [one] table
       *[other] tables
    }, with a header and at least one row.

## Length

length-evidence =
    { $equivalent } { $equivalent ->
        [one] word
       *[other] words
    }
length-evidence-korean = { $written } Korean words, equal to { $equivalent } English ones
length-advice =
    Write { $missing } more { $missing ->
        [one] word
       *[other] words
    }, to reach { $target }.

## Schema and freshness

frontmatter-missing = no frontmatter
frontmatter-unclosed = the frontmatter has no closing `{ $fence }` line
frontmatter-too-long = the frontmatter is over { $kib } KiB
frontmatter-no-fields = the frontmatter has no `key: value` fields
frontmatter-syntax = the frontmatter is not valid { $syntax } ({ $cause })
schema-advice-frontmatter = Start the file with valid { $syntax } between two `{ $fence }` lines, with `{ $field }` and `creator`: { $cause }.
freshness-no-date = no date
schema-no-date = no `date`
schema-no-creator = no `creator`
schema-evidence = frontmatter, { $date }, { $creator }
schema-advice-creator = Name the writer in the frontmatter, as `creator`.
schema-advice-date = Set `{ $field }` in the frontmatter: { $cause }.
freshness-advice = Bring the facts up to date, then set `{ $field }` in the frontmatter.
freshness-future =
    { $day }, { $days } { $days ->
        [one] day
       *[other] days
    } in the future
freshness-age =
    { $day }, { $days } { $days ->
        [one] day
       *[other] days
    } old
date-ambiguous = "{ $written }" is ambiguous, as either number could be the month
date-unreal = "{ $written }" is not a real date with a four-digit year

## Statistics

statistics-evidence =
    { $count } distinct { $count ->
        [one] figure
       *[other] figures
    }
statistics-advice =
    Back your claims with { $missing } more { $missing ->
        [one] figure
       *[other] figures
    }: a percentage, an amount or a measurement.

## Readability

readability-advice-write = Write the text in sentences of at most { $limit } characters.
readability-no-sentences = no sentences
readability-evidence =
    { $count } { $count ->
        [one] sentence
       *[other] sentences
    }, { $mean } characters on average
readability-advice-split =
    Make { $splits } { $splits ->
        [one] split
       *[other] splits
    } in long sentences, to bring the mean to { $target } characters. Start on { $line_count ->
        [one] line
       *[other] lines
    } { $lines }.

## Stuffing

stuffing-none = no word is overused
stuffing-evidence = "{ $word }" is used { $uses } times, { $share }% of the words
stuffing-cut = { $cut } of the { $uses } uses of "{ $word }"
stuffing-advice = Reword or remove { $cuts }.

## The second opinion

opinion-heading = Second opinion by { $model } (no part of the score):
opinion-nothing = nothing to remark.
opinion-unsupported = source does not back it
opinion-padding = padding
opinion-quotation = a quotation would help
opinion-remark = line { $line }, { $label }: { $text }
