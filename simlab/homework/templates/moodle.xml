{% import "parts.html" as parts %}
<?xml version="1.0" encoding="UTF-8"?>
<quiz>
  <question type="category">
    <category><text>$course$/{{ key.title | replace("/", "//") }}</text></category>
  </question>
  {% for work in key.assignments %}
  <question type="cloze">
    <name><text>{{ key.title }}, version {{ "%04d" | format(loop.index) }}</text></name>
    <questiontext format="html">
      <text>{% filter forceescape %}
        {% call(question) parts.quiz(work, "@@PLUGINFILE@@/data.csv") %}
        {% if question == "flaw" %}
        {1:MULTICHOICE:{% for name, letter in LETTERS.items() %}{{ "" if loop.first else "~" }}{{ "=" if name == work.flaw.name else "" }}{{ letter }}. {{ name }}{% endfor %}}
        {% else %}
        {% set asked = work.calculations[question] %}
        {1:NUMERICAL:={{ "%.8g" | format(asked.answer) }}:{{ asked.tolerance }}}
        {% endif %}
        {% endcall %}
      {% endfilter %}</text>
      <file name="data.csv" path="/" encoding="base64">{{ work.sample.csv | base64 }}</file>
    </questiontext>
    <generalfeedback format="html"><text>{{ parts.feedback(work) | forceescape }}</text></generalfeedback>
    <penalty>0.3333333</penalty>
    <hidden>0</hidden>
  </question>
  {% endfor %}
</quiz>
