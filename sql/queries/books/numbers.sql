select pos, number from _attributes
where book = $book and attribute = $attribute and known_until is null;
