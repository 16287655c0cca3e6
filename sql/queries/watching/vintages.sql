select * from vintages($book, months := $months::integer[], size := $size, {selection});
