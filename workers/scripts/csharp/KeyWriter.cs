namespace PvsPortal
{
    // Runs operations on a loaded hive. Once a key's parent is open, none takes more than five
    // calls to Windows, opening and closing the key included; deleting a link key takes six.
    internal static class KeyWriter
    {
        public static void Run(Chain<Key> hive, Operation operation)
        {
            string[] path = Paths.OfKey(operation.Path);
            if (operation.Before == null && operation.Kind == Kind.Key)
            {
                Create(hive, path, (KeyState)operation.After);
                return;
            }
            Key key = hive.Walk(path, path.Length);
            Surprise.Unless(key != null, "the key does not exist");
            switch (operation.Kind)
            {
                case Kind.Key:
                    Delete(key, (KeyState)operation.Before);
                    hive.Walk(path, path.Length - 1);
                    break;
                case Kind.Value:
                    WriteValue(key, operation.Name, (ValueState)operation.Before, (ValueState)operation.After);
                    break;
                default:
                    key.ExpectSecurity((byte[])operation.Before);
                    key.WriteSecurity((byte[])operation.After);
                    break;
            }
        }

        static void Create(Chain<Key> hive, string[] path, KeyState state)
        {
            Key parent = hive.Walk(path, path.Length - 1);
            Surprise.Unless(parent != null, "the parent key does not exist");
            string name = path[path.Length - 1];
            Key key = parent.Create(name, state);
            hive.Keep(name, key);
            // Given at creation, the descriptor would be merged with what the parent hands down.
            key.WriteSecurity(state.Security);
        }

        static void Delete(Key key, KeyState expected)
        {
            bool isEmpty;
            Surprise.Unless(key.ReadClass(out isEmpty) == expected.ClassName, "its class is not as planned");
            Surprise.Unless(isEmpty, "the key still has values or subkeys");
            // The reverse needs no call: a link key without its one value leads nowhere.
            Surprise.Unless(!expected.IsLink || key.IsLink, "it is not a link key");
            key.ExpectSecurity(expected.Security);
            key.Delete();
        }

        static void WriteValue(Key key, string name, ValueState before, ValueState after)
        {
            ValueState found = key.ReadValue(name, before == null ? 0 : before.Data.Length);
            Surprise.Unless(
                ValueState.Same(found, before),
                found == null ? "the value does not exist"
                    : before == null ? "the value already exists" : "the value is not what the plan expects");
            key.WriteValue(name, after);
            found = key.ReadValue(name, after == null ? 0 : after.Data.Length);
            Surprise.Unless(ValueState.Same(found, after), "the value did not read back as written");
        }
    }
}
