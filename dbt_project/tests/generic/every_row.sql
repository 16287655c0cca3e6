{% test every_row(model, has) %}
    select * from {{ model }}
    where not ({{ has }})
{% endtest %}
