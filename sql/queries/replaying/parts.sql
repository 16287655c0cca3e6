select distinct part from _grid
order by part;
