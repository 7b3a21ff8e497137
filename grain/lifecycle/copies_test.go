package lifecycle

import (
	"fmt"
	"reflect"
	"testing"
	"time"
)

func TestEqualLooksAtEveryField(t *testing.T) {
	var in Instance
	var vary func(path string, field reflect.Value)
	vary = func(path string, field reflect.Value) {
		switch {
		case field.Type() == reflect.TypeFor[time.Time]():
			field.Set(reflect.ValueOf(now))
		case field.Kind() == reflect.Struct:
			for i := range field.NumField() {
				vary(path+"."+field.Type().Field(i).Name, field.Field(i))
			}
			return
		case field.Kind() == reflect.Slice:
			field.Set(reflect.MakeSlice(field.Type(), 1, 1))
		case field.Kind() == reflect.String:
			field.SetString("other")
		case field.Kind() == reflect.Bool:
			field.SetBool(true)
		case field.CanUint():
			field.SetUint(1)
		default:
			field.SetInt(1)
		}
		if in.Equal(&Instance{}) || !in.Equal(new(in)) {
			t.Errorf("Equal is wrong about %s", path)
		}
		field.SetZero()
	}
	vary("Instance", reflect.ValueOf(&in).Elem())
	if a, b := (Instance{DependsOn: []string{"a"}}), (Instance{DependsOn: []string{"b"}}); a.Equal(&b) {
		t.Error("Equal does not read a list")
	}
}

func TestGraphFindsAlikeBeforeAndAfterItsIndex(t *testing.T) {
	var env Environment
	for i := range 2 * searchesUnindexed {
		env.Instances = append(env.Instances, Instance{Name: fmt.Sprint("g", i)})
	}
	graph := env.Graph()
	for i := range env.Instances {
		if in := &env.Instances[i]; graph.Instance(in.Name) != in || graph.Instance("none") != nil {
			t.Errorf("search %d went wrong", i)
		}
	}
}
