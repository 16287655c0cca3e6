-- The constant makes a key even where there are no key columns.
select *, struct_pack(whole := true, {keys}) as key from eval_rows;  -- noqa: PRS
