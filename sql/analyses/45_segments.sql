-- A segment is the loans that share their values of the attributes in `by`.

-- One name or a list of them, as a list.
create or replace macro _as_names(names) as
case
    when names is null then []::varchar[]
    when typeof(names) = 'VARCHAR' then [names::varchar]
    else try_cast(names as varchar[])
end;

-- The name of one step or the other. DuckDB then plans only that one, and planning is most of the
-- time of a small analysis.
create or replace macro _if_segmented("by", segmented, whole) as
case when "by" is null then whole else segmented end;

-- A name without what people vary freely: letter case, spaces and underscores.
create or replace macro _plain_name(name) as regexp_replace(lower(name), '[\s_]+', '', 'g');

-- The place of the attribute `name` among a book's `attributes`, or null.
create or replace macro _attribute_place(attributes, name) as
coalesce(
    list_position(list_transform(attributes, lambda _a: _a.name), name),
    list_position(list_transform(attributes, lambda _a: _plain_name(_a.name)), _plain_name(name))
);

create or replace macro _no_attribute(dataset, attributes, name) as
error(
    format(
        '{} has no attribute {}: name the column in attributes. It has {}',
        dataset, name,
        coalesce(
            list_aggregate(list_transform(attributes, lambda _a: _a.name), 'string_agg', ', '),
            'none'
        )
    )
);

-- Takes book, known_on and by_places. Gives each loan's values of those attributes, a row each.
create or replace macro _segment_values(sets) as table
    with segmenting as (
        select distinct book, known_on, unnest(by_places) as attribute from query_table(sets)
    )

    select a.book, a.pos, a.attribute, a.number, a.text
    from _attributes as a
    inner join segmenting as s on a.book = s.book and a.attribute = s.attribute
    where _is_known(a.known_from, a.known_until, s.known_on);

-- Gives book, pos and segment, for the loans that have any of those values. A segment is known by
-- a 64-bit hash, since a list of values for each loan would cost more than the analysis itself.
create or replace macro _segment_of_loans(sets, "by") as table
    -- Hashed twice, or the same values under swapped attributes would cancel out.
    with hashed_values as (
        select book, pos, hash(hash(attribute, number, text)) as segment from _segment_values(sets)
    ),

    hashed_loans as (
        select book, pos, bit_xor(segment) as segment from hashed_values
        group by book, pos
    )

    select * from query_table(
        case when len(_as_names("by")) = 1 then 'hashed_values' else 'hashed_loans' end
    );

-- Gives book, segment and its `members`: the values, as one of its loans has them. The loans that
-- have no value at all, which is all of them if there is no `by`, are in the segment null.
create or replace macro _segments(sets, "by") as table
    with segment_examples as (
        select book, segment, min(pos) as pos from _segment_of_loans(sets, "by")
        group by book, segment
    )

    select e.book, e.segment, map(list(v.attribute), list(struct_pack(v.number, v.text))) as members
    from _segment_values(sets) as v
    inner join segment_examples as e on v.book = e.book and v.pos = e.pos
    group by e.book, e.segment;

-- A struct with a text field for each of `names`, and `_filler`, since a struct needs at least one.
create or replace macro _as_fields(names, texts) as
from_json(
    to_json(map(names, texts)),
    to_json(
        map(names || ['_filler'], list_transform(names || ['_filler'], lambda _name: 'varchar'))
    )
);
